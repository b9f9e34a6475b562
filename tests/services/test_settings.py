import pytest

from shengci.core.errors import ShengciError
from shengci.services.settings import load_settings, with_topics


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "shengci.toml"
    config.write_text(
        'window = "2d"\ngrace = "1s"\nmin_support = 4\n'
        '[channels.social]\nhop = "1h"\nmin_support = 9\ntopics = ["posts"]',
        "utf-8-sig",
    )
    monkeypatch.setenv("SHENGCI_WINDOW", "3d")
    monkeypatch.setenv("SHENGCI_MIN_SUPPORT", "5")
    settings = load_settings(config, min_support=6, hop=None)
    social, product = settings.for_channel("social"), settings.for_channel("product")
    assert (social.window, social.grace, social.hop, social.min_support) == (3 * 86400, 1, 3600, 6)
    assert (social.topics, product.topics, product.hop) == (("posts",), (), 60)


def test_a_flag_beats_a_channels_variable(monkeypatch):
    monkeypatch.setenv("SHENGCI_CHANNELS__SOCIAL__MIN_SUPPORT", "9")
    assert load_settings().for_channel("social").min_support == 9
    assert load_settings(min_support=6).for_channel("social").min_support == 6


def test_a_channels_hop_need_only_fit_the_window_that_it_gets():
    assert load_settings(window="30d", channels={"social": {"hop": "10d"}}).for_channel("social").hop == 10 * 86400
    with pytest.raises(ShengciError, match="hop is longer"):
        load_settings(channels={"social": {"hop": "10d"}})


def test_a_single_run_hops_by_half_a_window():
    assert load_settings(once=True).for_channel("product").hop == 3.5 * 86400


def test_topics_join_their_channels(monkeypatch):
    monkeypatch.setenv("SHENGCI_CHANNELS__SOCIAL__WINDOW", "1d")
    settings = with_topics(load_settings(), ["titles", "social=posts", "social=comments"])
    assert settings.for_channel("product").topics == ("titles",)
    assert (settings.for_channel("social").topics, settings.for_channel("social").window) == (
        ("posts", "comments"),
        86400,
    )


def test_secrets_come_from_files_and_are_never_shown(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("open-sesame\n")
    monkeypatch.setenv("SHENGCI_KAFKA_PASSWORD_FILE", str(tmp_path / "secret"))
    settings = load_settings(redis="redis://user:open-sesame@127.0.0.1/0")
    assert settings.kafka_password.get_secret_value() == "open-sesame"
    assert "open-sesame" not in repr(settings)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"window": "7"}, "window: write a number and a unit"),
        ({"window": "1h", "hop": "2h"}, "hop is longer than window"),
        ({"windw": "1h"}, "windw: there is no such setting"),
        ({"zone": "Mars/Olympus"}, "zone"),
        ({"roles": ["mien"]}, "'ingest', 'mine', 'tag' or 'serve'"),
        ({"channel": "a}b"}, "no channel name"),
    ],
)
def test_a_bad_setting_is_named(flags, words):
    with pytest.raises(ShengciError, match=words):
        load_settings(**flags)
