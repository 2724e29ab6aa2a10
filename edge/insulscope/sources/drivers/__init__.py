"""Small programs that each hold one device, so that a driver that hangs can be killed.

They import no numpy unless their driver does, since every megabyte counts on a Pi.
"""
