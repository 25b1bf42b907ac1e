"""Runs each test marked with `vectors.each` on the lines of its files, in the folder $VECTORS."""

from tests.support import vectors


def _lines(test):
    return [(name, vector) for name in test.vector_files for vector in vectors.load(name)]


def pytest_pycollect_makeitem(collector, name, obj):
    """A test whose files another folder lacks is left out. In the bundled one it is an error."""
    if not hasattr(obj, "vector_files"):
        return None
    missing = [file for file in obj.vector_files if not vectors.load(file)]
    if missing and vectors.FOLDER.resolve() == vectors.BUNDLED.resolve():
        raise collector.CollectError(f"{name}: no vectors in {', '.join(missing)}")
    return [] if len(missing) == len(obj.vector_files) else None


def pytest_generate_tests(metafunc):
    if hasattr(metafunc.function, "vector_files"):
        lines = _lines(metafunc.function)
        ids = [f"{name}:{vector['id']}" for name, vector in lines]
        metafunc.parametrize("vector", [vector for _, vector in lines], ids=ids)
