from tests.support import vectors


def test_the_folder_holds_vectors():
    known = sorted(path.stem for path in vectors.BUNDLED.glob("*.jsonl"))
    assert any(map(vectors.load, known)), f"{vectors.FOLDER} has none of: {', '.join(known)}"
