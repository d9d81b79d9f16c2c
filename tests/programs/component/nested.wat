;; One nested component calls two instances of another, and is given its core module as an import.
(component
  (component $divider
    (core module $divider
      (func $divide (export "divide") (param i32 i32) (result i32)
        (i32.add (i32.div_u (local.get 0) (local.get 1)) (i32.const 0))))
    (core instance $i (instantiate $divider))
    (func (export "divide") (param "a" u32) (param "b" u32) (result u32)
      (canon lift (core func $i "divide"))))
  (core module $caller
    (import "" "first" (func $first (param i32 i32) (result i32)))
    (import "" "second" (func $second (param i32 i32) (result i32)))
    (func $twice (export "twice") (param i32 i32) (result i32)
      (call $second (call $first (local.get 0) (local.get 1)) (local.get 1))))
  (component $user
    (import "code" (core module $code
      (import "" "first" (func (param i32 i32) (result i32)))
      (import "" "second" (func (param i32 i32) (result i32)))
      (export "twice" (func (param i32 i32) (result i32)))))
    (import "first" (func $first (param "a" u32) (param "b" u32) (result u32)))
    (import "second" (func $second (param "a" u32) (param "b" u32) (result u32)))
    (core func $first (canon lower (func $first)))
    (core func $second (canon lower (func $second)))
    (core instance $i (instantiate $code
      (with "" (instance (export "first" (func $first)) (export "second" (func $second))))))
    (func (export "twice") (param "a" u32) (param "b" u32) (result u32)
      (canon lift (core func $i "twice"))))
  (instance $one (instantiate $divider))
  (instance $two (instantiate $divider))
  (instance $user (instantiate $user
    (with "code" (core module $caller))
    (with "first" (func $one "divide"))
    (with "second" (func $two "divide"))))
  (export "test:math/ops@1.0.0" (instance $user)))
