;; Calls that pass through JavaScript. It has no exception instruction of its own.
(module
  (import "env" "host" (func $host (param i32) (result i32)))
  (type $unary (func (param i32) (result i32)))
  (table (export "table") 3 funcref)
  (elem (i32.const 0) $shared)

  (func $leaf (export "leaf") (type $unary) (i32.div_u (i32.const 12) (local.get 0)))
  (func $middle (type $unary) (call $host (local.get 0)))
  (func $outer (export "outer") (type $unary) (call $leaf (call $middle (local.get 0))))
  (func $inner (export "inner") (type $unary) (call $leaf (local.get 0)))
  (func $shared (export "shared") (type $unary) (call $leaf (local.get 0)))
  (func $through (export "through") (type $unary)
    (call_indirect (type $unary) (i32.const 1) (local.get 0)))
  (func $endless (export "endless") (type $unary)
    (if (local.get 0) (then (drop (call $endless (local.get 0)))))
    (i32.const 0)))
