"""Both galleries for one import of TensorFlow."""

import graph_clean
import graph_leaks

graph_leaks.fork()
graph_clean.main()
graph_leaks.main()
