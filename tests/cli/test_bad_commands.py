from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--suite simulatd", "Did you mean 'simulated'"),
        ("--suite simulated --methods argmax ndc:beta=-1", "negative"),
        ("--suite simulated --methods ndc+exact:metric=u45", "Unknown metric"),
        ("--suite simulated --methods conformal", "nn-ratio"),
        ("--suite simulated --methods ncc/ndc", "gives sets"),
        ("--suite simulated --methods forest", "is a model"),
        ("--suite simulated --models forest:trees=3", "trees"),
        ("--suite simulated --models forest:min_samples_leaf=-1", "min_samples_leaf"),
        ("--suite simulated --models os.system", "not a scikit-learn classifier"),
        ("--suite simulated --calibration 0", "no rows for"),
        ("--suite simulated --seeds 0", "seeds must be"),
        ("--suite simulated --against ndc+gird", "Did you mean"),
        ("--suite simulated --rank-by speed", "Unknown metric"),
        ("--suite simulated --plugin absent.py", "absent.py"),
        ("--data absent.csv", "does not exist"),
        ("--data iris --target species", "there is none"),
        ("", "Say what to run"),
    ],
)
def test_a_bad_command_trains_nothing(cli, words, message):
    result = cli("run", *words.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert list(Path().iterdir()) == []
