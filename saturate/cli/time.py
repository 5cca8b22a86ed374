"""x"""


def configure(p):
    pass


def run(a):
    pass
