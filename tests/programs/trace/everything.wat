;; Writes each kind of record into a trace's log.
(module
  (import "env" "host" (func $host (param i32) (result i32)))
  (import "env" "counter" (global $counter (mut i32)))
  (type $unary (func (param i32) (result i32)))
  (type $box (struct (field (mut i32)) (field funcref)))
  (memory (export "memory") 1 8)
  (table (export "table") 3 8 funcref)
  (elem (i32.const 0) $leaf $host $tail)
  (tag $odd (param i32 f64))

  (func $leaf (export "leaf") (type $unary)
    (memory.copy (i32.const 32) (i32.const 0) (i32.const 16))
    (i32.add (i32.load8_u (local.get 0)) (global.get $counter)))

  (func $tail (type $unary)
    (return_call_indirect (type $unary) (local.get 0) (i32.and (local.get 0) (i32.const 1))))

  (func (export "run") (param $n i32) (local $i i32)
    (drop (memory.grow (i32.and (local.get $n) (i32.const 1))))
    (drop (table.grow (table.get (i32.const 0)) (i32.const 1)))
    (table.copy (i32.const 3) (i32.const 0) (i32.const 1))
    (v128.store (i32.const 48) (f32x4.sqrt (f32x4.splat (f32.const -1))))
    (loop $next
      (block $other
        (block $caught (result i32 f64 exnref)
          (try_table (catch_ref $odd $caught) (catch_all $other)
            (throw $odd
              (struct.get $box 0
                (struct.new $box
                  (call_indirect (type $unary) (local.get $n) (local.get $i))
                  (ref.func $leaf)))
              (f64.div (f64.const 0) (f64.const 0))))
          (unreachable))
        (drop)
        (drop)
        (global.set $counter))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 3))))
    (drop (i32.div_u (call $host (local.get $n)) (i32.sub (local.get $n) (i32.const 4))))))
