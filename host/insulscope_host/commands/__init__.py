"""The host's subcommands, found by entry point. They follow `insulscope.cli.commands`."""
