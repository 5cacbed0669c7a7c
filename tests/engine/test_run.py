import pytest

from handful.engine.run import Control


@pytest.mark.parametrize(
    ("cause", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (None, SystemError)]
)
def test_ctrl_c_stays_ctrl_c_when_numba_wraps_it(cause, raised):
    wrapped = SystemError("returned a result with an exception set")
    wrapped.__cause__ = cause
    with pytest.raises(raised), Control().catching_interrupts():
        raise SystemError from wrapped
