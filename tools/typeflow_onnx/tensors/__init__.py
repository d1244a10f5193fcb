"""A small tensor library, in which the operators are written.

Each function works on constants at once, with NumPy, and on anything else adds a step to the C++ program. So an
operator is written once, and that serves both to fold it and to translate it.
"""
