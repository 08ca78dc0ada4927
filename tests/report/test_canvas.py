import time
from concurrent.futures import ThreadPoolExecutor

import matplotlib

from infoyield.report.canvas import drawn, svg


def test_threads_draw_alike_and_leave_the_callers_settings_alone():
    def draw(figure):
        time.sleep(0.01)  # gives way to the other thread
        figure.text(0.5, 0.5, "$a$")

    def task(turn):
        return svg(draw, 1, 1) if turn % 2 else drawn(draw, 1, 1)

    with matplotlib.rc_context({"font.size": 31}), ThreadPoolExecutor(3) as pool:
        alone, before = svg(draw, 1, 1), dict(dict.items(matplotlib.rcParams))
        assert set([*pool.map(task, range(12))][1::2]) == {alone}
        assert dict(dict.items(matplotlib.rcParams)) == before
