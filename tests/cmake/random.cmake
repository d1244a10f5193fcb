# random/: generated graphs against a naive evaluator. tools/random-graphs runs any other seeds.

typeflow_python_test(random.graphs ${CMAKE_CURRENT_SOURCE_DIR}/random/check_graphs.py 13 20
  --require float32 float64 int32 int64 int8 uint8 bool Print print assign matmul concat scan "large tensor"
            "nested control flow" "gradient after cond" "gradient after while_loop" conv2d erase function minimize
            "infinity or NaN" "empty tensor" "view of a read" "fed intermediate"
            "assignment before a backward pass")
