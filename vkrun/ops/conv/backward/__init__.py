"""A conv run backwards: the transposed conv, and the gradients by the input and by the weights."""
