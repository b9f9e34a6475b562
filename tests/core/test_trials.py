from shengci.core.trials import Trial


def test_what_was_learned_passes_only_while_it_does_no_worse():
    assert Trial(10, 2, 0.5, 0.5).passed
    assert not Trial(10, 2, 0.5, 0.49).passed
    assert not Trial().passed
