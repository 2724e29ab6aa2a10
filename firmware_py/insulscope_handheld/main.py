"""What the Pico runs at power-on, from the root of its file system."""

if __name__ == "__main__":
    from insulscope_handheld import pico

    pico.run("unreleased")
