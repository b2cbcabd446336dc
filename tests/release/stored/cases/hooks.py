def doubled_product(a, b):
    return {"doubled": 2 * a * b}


def backwards(array):
    return array[::-1]
