// A host on wazero that makes an instance for each request, and saves what wasmscope counted.
//
// Usage: go run . plugin.counted.wasm RECORDING REQUESTS
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// save appends what the instance has recorded since it was last saved.
func save(ctx context.Context, instance api.Module, recording *os.File) error {
	results, err := instance.ExportedFunction("wasmscope_save").Call(ctx)
	if err != nil {
		return err
	}
	address, length := uint32(results[0]), uint32(results[0]>>32)
	piece, _ := instance.ExportedMemory("wasmscope_memory").Read(address, length)
	// One write to a file that is open for appending does not mix with those of other threads.
	_, err = recording.Write(piece)
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: host plugin.counted.wasm RECORDING REQUESTS")
	}
	ctx := context.Background()
	runtime := wazero.NewRuntime(ctx)
	module := must(runtime.CompileModule(ctx, must(os.ReadFile(os.Args[1]))))
	recording := must(os.OpenFile(os.Args[2], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	for request := range must(strconv.Atoi(os.Args[3])) {
		instance := must(runtime.InstantiateModule(ctx, module, wazero.NewModuleConfig()))
		if results, err := instance.ExportedFunction("handle").Call(ctx, uint64(request+1)); err != nil {
			fmt.Println("trap")
		} else {
			fmt.Println(api.DecodeI32(results[0]))
		}
		if err := save(ctx, instance, recording); err != nil {
			log.Print("cannot save the recording: ", err)
		}
		instance.Close(ctx)
	}
}
