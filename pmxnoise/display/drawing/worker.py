"""The program behind `painter`: it answers calls to vl-convert until its input closes.

It is run by its path and imports nothing of the package, so that it starts at once.
"""

import contextlib
import pickle
import sys


def serve(warm_up: bool) -> None:
    import vl_convert

    with contextlib.suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash must not leave a chart's rows in a core file.
    if warm_up:
        vl_convert.vegalite_to_svg({"title": "Fonts", "mark": "point"}, allowed_base_urls=[])
    while True:
        name, argument, options = pickle.load(sys.stdin.buffer)
        try:
            answer = True, getattr(vl_convert, name)(argument, **options)
        except ValueError as error:
            answer = False, str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with contextlib.suppress(EOFError):
        serve(warm_up="--warm-up" in sys.argv)
