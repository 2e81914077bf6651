"""What a program contacts, and what it leaves running."""

import ipaddress
import re
from contextlib import suppress

import psutil

from support import program


def traced(trace, *command):
    """strace returns only once every process that the command started has ended."""
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    return [program("strace"), "-f", "--seccomp-bpf", "-s", "0", "-e", calls, "-o", trace, *command]


def stayed_on_loopback(trace):
    found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text())
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in found}
    return {address.is_loopback for address in addresses} == {True}


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
