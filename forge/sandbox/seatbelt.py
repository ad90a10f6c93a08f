"""Confines tests on macOS, with a profile for `sandbox-exec`. It has not been run on a Mac."""

from forge.sandbox.access import Access, real

PROGRAM = "sandbox-exec"
MISSING = "sandbox-exec was not found"

# Denying by default also keeps tests from asking launchd or another application to act for them.
BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read*)
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"""
NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))"""


def arguments(access: Access) -> list[str]:
    # The last rule that matches counts.
    rules = [
        *(("deny file-read*", home) for home in access.homes),
        *(("allow file-read*", real(path)) for path in access.readable),
        ("allow file-read* file-write*", access.scratch),
    ]
    profile = [BASE, *(f'({rule} (subpath (param "P{number}")))' for number, (rule, _) in enumerate(rules))]
    profile.append("(allow file-read-metadata)")  # To follow a path through the home folder.
    if access.network:
        profile.append(NETWORK)
    # As parameters, so that no folder's name is read as a rule.
    parameters = [word for number, (_, path) in enumerate(rules) for word in ("-D", f"P{number}={path}")]
    return ["-p", "\n".join(profile), *parameters]
