from tests.support import shengci


def test_the_data_folder_holds_plain_commands_that_redis_and_valkey_both_read(tmp_path):
    shengci("lexicon", "add", "岚朵薇", "--data-dir", tmp_path)
    files = [path for path in (tmp_path / "appendonlydir").iterdir() if path.suffix != ".manifest"]
    assert {path.read_bytes()[:1] for path in files} - {b""} == {b"*"}
