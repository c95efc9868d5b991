import sys

import pytest

from tfengine import conda


def test_rattler_s_reason_reaches_the_caller_whose_process_never_loads_it(tmp_path):
    # A spec that does not parse is refused before any download.
    with pytest.raises(conda.UnpackError, match="not a valid package name") as refusal:
        conda.unpack("opentofu[", tmp_path)

    assert "Traceback" not in str(refusal.value)
    assert "rattler" not in sys.modules
