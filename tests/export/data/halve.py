from factors import FACTOR


def halved(x):
    return x * FACTOR


def same(x):
    return x


def doubled(x):
    return x * 2
