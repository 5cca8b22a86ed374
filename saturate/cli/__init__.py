"""The `saturate` command. It imports nothing until it can handle Ctrl-C."""


def main(argv: list[str] | tuple[str, ...] | None = None) -> int:
    """Runs a command line, by default this process's own, and gives its exit status."""
    try:
        from saturate.system.stopping import exiting_on_signals

        with exiting_on_signals(for_good=argv is None):
            from saturate.cli.dispatch import dispatch

            return dispatch(argv)
    except KeyboardInterrupt:
        return 130
