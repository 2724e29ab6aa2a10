"""What the Pico runs at power-on. A flash writes the release in, and replaces this file last."""

RELEASE = "unreleased"

if __name__ == "__main__":
    import sys

    sys.path.insert(0, "releases/" + RELEASE)
    from insulscope_handheld import pico

    pico.run(RELEASE)
