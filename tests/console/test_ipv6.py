"""Host names that have only an IPv6 address."""

import os
import socket
import ssl

import httpx
import pytest
import trustme

from tests.conftest import need


@pytest.mark.program("unshare")
def test_the_console_listens_on_such_a_name(site):
    need(os.geteuid() == 0, "root")
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6")
    hosts, pem, authority = site.folder / "hosts", site.folder / "console.pem", trustme.CA()
    hosts.write_text("::1 doors.example\n")
    authority.issue_cert("::1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust := ssl.create_default_context())
    address = f"doors.example:{site.port}"
    site.configure(
        console={
            "host": "doors.example",
            "url": f"https://{address}",
            "certificate": pem,
            "key": pem,
        }
    )
    script = 'mount --bind "$0" /etc/hosts && exec "$@"'
    site.start(wrapper=("unshare", "--mount", "sh", "-c", script, hosts))
    page = httpx.get(
        f"https://[::1]:{site.port}", headers={"Host": address}, verify=trust, trust_env=False
    )
    assert "<title>watchd" in page.text
