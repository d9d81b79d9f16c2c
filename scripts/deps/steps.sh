# shellcheck shell=bash disable=SC2154
# The installs that take more than a package name. Sourced by scripts/setup, which defines
# $root, $deps and the helpers. Each install_NAME is a `step NAME` line in a list.

# The library and its headers must be of one version: Wasmtime's ABI moves between releases.
wasmtime_version=50.0.1
wasmtime_crate_sha256=3c24d3970786b4baecb5b6aff31759b4f361879e8d99dbd5dc36a9524a0db6e6
declare -A wasmtime_wheel_sha256=(
    [x86_64]=cc14c3a17654e0394e0225b11813532ef0cd7bd1e222a0c5494cdedaabeddac4
    [aarch64]=675484e525c028dc02762b777f1db4477ea70caa3fec6775426daff4d64edfb1
)
wasmtime_features=profiling,wat,cache,parallel-compilation,wasi,addr2line,demangle,threads
wasmtime_features+=,gc,gc-drc,gc-null,async,cranelift
node_version=24.16.0
wasm_tools_version=1.263.0

check_sha256() {
    sha256sum --check --status <<<"$2  $1" || die "$1 does not have the pinned checksum $2"
}

digest() { cat "$@" | sha256sum; }

# Unpacks Debian's cargo, and what it needs but for packages that match a pattern, in the scratch
# directory. Installing it would replace the system's Rust, or bring one that building does not need.
borrow_debian_cargo() {
    have apt-get || die "this step needs a current cargo on the PATH"
    apt_install ca-certificates
    apt-cache show cargo &>/dev/null || as_root apt-get -qq update
    local cargo packages package
    cargo=$(apt_candidate 'cargo-web|cargo')
    mapfile -t packages < <(apt-get --simulate --reinstall --no-install-recommends install "$cargo" |
        awk -v skip="$1" '$1 == "Inst" && $2 !~ skip { print $2 }')
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${packages[@]}"
    for package in ./*.deb; do dpkg --extract "$package" debian; done
    PATH=$PWD/debian/usr/bin:$PATH
    LD_LIBRARY_PATH=$PWD/debian/usr/lib:$PWD/debian/usr/lib/$(uname -m)-linux-gnu
    export LD_LIBRARY_PATH
}

# use_cargo MINOR [UNNEEDED]: puts a cargo of at least version 1.MINOR first on the PATH.
use_cargo() {
    local dir
    for dir in "$(dirname "$(command -v cargo || echo /)")" "$deps/rust/bin"; do
        if [[ $("$dir/cargo" --version 2>/dev/null) =~ ^cargo\ 1\.([0-9]+) ]] &&
            ((BASH_REMATCH[1] >= $1)); then
            PATH=$dir:$PATH
            return
        fi
    done
    borrow_debian_cargo "${2:-^$}"
}

# Unpacks the crate of Wasmtime's C API into ./crate. Cargo only downloads it and, in a package
# that states its Rust version, does not look for a compiler.
fetch_wasmtime_crate() {
    local name=wasmtime-c-api-impl file
    use_cargo 82 'rust|llvm'
    mkdir fetch
    printf '%s\n' '[package]' 'name = "fetch"' 'rust-version = "1.82"' '[workspace]' \
        '[lib]' 'path = "lib.rs"' >fetch/Cargo.toml
    (cd fetch && cargo info --quiet "$name@$wasmtime_version" >/dev/null)
    for file in "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$name-$wasmtime_version.crate"; do :; done
    check_sha256 "$file" "$wasmtime_crate_sha256"
    mkdir crate
    tar -xzf "$file" -C crate --strip-components=1
}

unpack_wasmtime_headers() {
    say "installing the headers of Wasmtime $wasmtime_version"
    fetch_wasmtime_crate
    local enabled=${wasmtime_features^^}
    enabled=${enabled//-/_}
    sed -E -e "s/^#cmakedefine (WASMTIME_FEATURE_(${enabled//,/|}))$/#define \1/" -e '/^#cmakedefine/d' \
        crate/include/wasmtime/conf.h.in >crate/include/wasmtime/conf.h
    mkdir -p "$deps/wasmtime"
    rm -rf "$deps/wasmtime/include"
    mv crate/include "$deps/wasmtime/include"
}

install_wasmtime_headers() {
    once wasmtime-headers "$wasmtime_version $wasmtime_features" unpack_wasmtime_headers
}

compile_wasmtime_library() {
    use_cargo 97
    fetch_wasmtime_crate
    (cd crate && cargo rustc --release --locked --lib --crate-type cdylib \
        --no-default-features --features "$wasmtime_features,gc-copying,winch,component-model,wasi-http")
    mv crate/target/release/libwasmtime_c_api.so libwasmtime.so
}

# unpack_wasmtime_wheel CPU: leaves libwasmtime.so in the scratch directory, or returns 1.
unpack_wasmtime_wheel() {
    local sha256=${wasmtime_wheel_sha256[$1]:-} wheel
    python3 -m pip --version &>/dev/null || apt_install python3-pip
    [ "$sha256" ] && python3 -m pip download --quiet --no-deps --only-binary :all: \
        --platform "manylinux1_$1" --platform "manylinux2014_$1" "wasmtime==$wasmtime_version" || return 1
    wheel=$(echo wasmtime-*.whl)
    check_sha256 "$wheel" "$sha256"
    python3 -m zipfile -e "$wheel" wheel && mv wheel/wasmtime/*/_libwasmtime.so libwasmtime.so &&
        install -D -m 644 wheel/*.dist-info/licenses/LICENSE "$deps/wasmtime/LICENSE"
}

unpack_wasmtime_library() {
    say "installing Wasmtime $wasmtime_version"
    if ! unpack_wasmtime_wheel "$(uname -m)"; then
        say "Wasmtime's wheel cannot be had; compiling its crate, which takes a long while"
        compile_wasmtime_library
    fi
    install -D libwasmtime.so "$deps/wasmtime/lib/libwasmtime.so"
}

install_wasmtime_library() {
    once wasmtime-library "$wasmtime_version" unpack_wasmtime_library
}

# The system's own Node stays where it is: tests use it as an engine without multi-memory.
unpack_node() {
    if have micromamba; then
        conda_create node "nodejs=$node_version"
        ln -sf "$deps"/node/bin/{node,npm,npx} "$deps/bin/"
    else
        say "installing Node $node_version"
        have npm || apt_install npm
        npm install --silent --no-package-lock --prefix "$deps/node" "node@$node_version"
        ln -sf "$deps/node/node_modules/node/bin/node" "$deps/bin/"
    fi
}

install_node() { once node "$node_version" unpack_node; }

# npm_install DIR FILE...: copies a package's files to $deps/DIR and installs its dependencies.
npm_install() {
    local dir=$deps/$1
    say "installing the npm packages of $1"
    shift
    mkdir -p "$dir"
    cp -f "$@" "$dir/"
    (cd "$dir" && npm install --loglevel=error --ignore-scripts --no-package-lock --no-audit --no-fund >/dev/null)
}

install_npm_packages() {
    once npm "$(digest "$root/package.json")" npm_install npm "$root/package.json"
    [ -e "$root/node_modules" ] || ln -sfn "$deps/npm/node_modules" "$root/node_modules"
}

install_runners() {
    local list=$root/tests/browser/packages/package.json
    once runners "$(digest "$list")" npm_install runners "$list"
}

install_corpus() {
    local files=("$root"/tests/corpus/programs/*)
    once corpus "$(digest "${files[@]}")" npm_install corpus "${files[@]}"
}

install_sweep() {
    local files=("$root"/tests/sweep/packages/*)
    # npm refuses a package for the CPU wasm32, as oxc's is, unless it is forced.
    npm_config_force=true once sweep "$(digest "${files[@]}")" npm_install sweep "${files[@]}"
}

# Unoptimised, since it compiles several times faster and tests give it small inputs.
compile_wasm_tools() {
    say "compiling wasm-tools $wasm_tools_version, which takes a few minutes"
    use_cargo 88
    CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
        cargo install --quiet --locked --root "$deps/wasm-tools" "wasm-tools@$wasm_tools_version" \
        --no-default-features --features validate,print,parse,json-from-wast,smith,strip,objdump,dump,addr2line
    ln -sf "$deps/wasm-tools/bin/wasm-tools" "$deps/bin/"
}

install_wasm_tools() { once wasm-tools "$wasm_tools_version" compile_wasm_tools; }

unpack_jco() {
    cp "$root/scripts/deps/jco.json" package.json
    npm_install jco package.json
}

install_jco() { once jco "$(digest "$root/scripts/deps/jco.json")" unpack_jco; }

python_packages=("wasmtime==$wasmtime_version" componentize-py==0.25.1 ruff==0.17.8 mypy==2.5.0)

unpack_python_packages() {
    say "installing ${python_packages[*]}"
    python3 -m pip --version &>/dev/null || apt_install python3-pip
    rm -rf "$deps/python"
    python3 -m pip install --quiet --root-user-action=ignore --target "$deps/python" "${python_packages[@]}"
}

install_python_packages() { once python "${python_packages[*]}" unpack_python_packages; }

install_wazero() {
    once wazero "$(digest "$root/examples/hosts/go.sum")" go -C "$root/examples/hosts" mod download
}

# Go compiles pprof when it is first asked for, and keeps it in its own cache.
install_pprof() { if have go; then once pprof "$(go version)" go tool -n pprof >/dev/null; fi; }

arm64_packages=(libc6-dev libgcc-12-dev libdw-dev libelf-dev libiberty-dev libjansson-dev libzstd-dev
    zlib1g-dev libxxhash-dev libcmocka-dev)

# Apt gets a state of its own in the scratch directory, so the system gains no architecture.
unpack_arm64_sysroot() {
    say "installing the libraries for arm64"
    have apt-get || die "cross-compiling for arm64 needs Debian's packages"
    local sysroot=$deps/arm64/sysroot package link
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State::lists="$PWD/lists" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD"
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 -o APT::Update::Post-Invoke=)
    mkdir -p lists/partial archives/partial && touch status
    "${apt[@]}" update
    "${apt[@]}" -y --download-only --no-install-recommends install "${arm64_packages[@]}" >/dev/null
    rm -rf "$sysroot" && mkdir -p "$sysroot"
    for package in archives/*.deb; do dpkg --extract "$package" "$sysroot"; done
    find "$sysroot" -lname '/*' | while read -r link; do
        ln -sfn "$sysroot$(readlink "$link")" "$link"
    done
}

install_arm64_sysroot() { once arm64-sysroot "${arm64_packages[*]}" unpack_arm64_sysroot; }

unpack_arm64_wasmtime() {
    local dir=$deps/arm64/wasmtime
    unpack_wasmtime_wheel aarch64 || die "Wasmtime's wheel for arm64 cannot be had"
    install -D libwasmtime.so "$dir/lib/libwasmtime.so"
    ln -sfn "$deps/wasmtime/include" "$dir/include"
}

install_arm64_wasmtime() { once arm64-wasmtime "$wasmtime_version" unpack_arm64_wasmtime; }
