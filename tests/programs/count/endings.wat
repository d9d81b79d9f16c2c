;; Each export runs 100 frames deep, with work before and after every call, and then ends its own way.
(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (tag $oops (param i32))
  (type $unary (func (param i32) (result i32)))
  (table 2 funcref)
  (elem (i32.const 0) $descend $leaf)

  (func $leaf (type $unary) (local $i i32) (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (local.get $sum)
        (i32.load (i32.mul (local.get $i) (local.get 0)))))
      (if (i32.and (local.get $i) (i32.const 1))
        (then (local.set $sum (i32.mul (local.get $sum) (i32.const 3)))))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 50))))
    (local.get $sum))
  (func $middle (type $unary)
    (i32.add (call $leaf (i32.const 4)) (i32.xor (call $leaf (local.get 0)) (i32.const 1))))

  (global $ending (mut i32) (i32.const 0))
  (func $bottom (result i32)
    (block $return (block $null (block $throw (block $exit (block $unreachable (block $divide (block $load
      (br_table $return $load $divide $unreachable $exit $throw $null (global.get $ending)))
      (return (i32.add (call $middle (i32.const 4096)) (i32.const 1))))
      (return (i32.add (i32.div_u (i32.const 1) (i32.const 0)) (i32.const 1))))
      (unreachable))
      (call $exit (i32.const 3)))
      (throw $oops (i32.const 7)))
      (return (call_indirect (type $unary) (i32.const 0) (i32.const 9))))
    (call $middle (i32.const 4)))

  (func $descend (type $unary)
    (drop (call $middle (i32.const 8)))
    (if (result i32) (local.get 0)
      (then (i32.add (i32.const 1)
        (call_indirect (type $unary) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0))))
      (else (call $bottom))))

  (func $run (export "run") (param $ending i32) (result i32)
    (global.set $ending (local.get $ending))
    (i32.add (call $descend (i32.const 100)) (call $leaf (i32.const 0))))

  (func (export "catching") (param $rounds i32) (result i32)
    (loop $next
      (block $caught (result i32)
        (try_table (result i32) (catch $oops $caught)
          (call $run (select (i32.const 5) (i32.const 0) (i32.and (local.get $rounds) (i32.const 1))))))
      (drop)
      (br_if $next (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (i32.const 0)))
