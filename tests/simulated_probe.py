"""A debug probe for real pyOCD: an ADIv5 debug port, a MEM-AP and Nordic's CTRL-AP on a chip."""

from pyocd.core.exceptions import TransferFaultError
from pyocd.probe.debug_probe import DebugProbe
from serial.tools.list_ports_common import ListPortInfo

from simulated_chips import ROM_TABLE, Nrf52840

DPIDR, CTRL_STAT = 0, 4
CSW, TAR, DRW, BASE, IDR = 0, 4, 0xC, 0xF8, 0xFC
CTRL_AP = 1 << 24
ERASEALL, APPROTECTSTATUS = CTRL_AP + 4, CTRL_AP + 0xC


class Bench:
    """What is plugged in. It stands in for pyOCD's probe drivers and pyserial's list of ports."""

    def __init__(self):
        self.chips = {}
        self.ports = []

    def plug(self, chip, probe_id, usb_serial=None):
        self.chips[probe_id] = chip
        port = ListPortInfo(chip.port, skip_link_detection=True)
        port.serial_number = usb_serial or probe_id
        self.ports.append(port)
        return chip

    def get_all_connected_probes(self, unique_id=None, is_explicit=False):
        return [Probe(probe_id, chip) for probe_id, chip in self.chips.items()]


class Probe(DebugProbe):
    vendor_name, product_name = "Simulated", "probe"
    unique_id, is_open, wire_protocol = "", False, None
    supported_wire_protocols = (DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD)
    capabilities = frozenset({DebugProbe.Capability.MANAGED_AP_SELECTION})

    def __init__(self, probe_id, chip):
        super().__init__()
        self.unique_id = probe_id
        self.chip = chip
        self.dp = {DPIDR: 0x2BA01477, CTRL_STAT: 0}
        self.ap = {CSW: 0x23000042, BASE: ROM_TABLE | 3, IDR: 0x24770011}
        if isinstance(chip, Nrf52840):
            self.ap[CTRL_AP + IDR] = 0x02880000

    def open(self):
        self.is_open = True

    def close(self):
        self.is_open = False

    def connect(self, protocol=None):
        self.wire_protocol = DebugProbe.Protocol.SWD

    def disconnect(self):
        self.wire_protocol = None

    def set_clock(self, frequency):
        self.frequency = frequency

    def read_dp(self, addr, now=True):
        value = self.dp.get(addr, 0)
        return value if now else lambda: value

    def write_dp(self, addr, data):
        if addr == CTRL_STAT:
            # Each request for power is acknowledged in the bit above it.
            self.dp[addr] = data | (data & 0x50000000) << 1

    def read_ap(self, addr, now=True):
        with self.chip.lock:
            if addr == DRW:
                value = self.chip.peek(self.access()[0] & ~3)
            elif addr == APPROTECTSTATUS:
                value = int(not self.chip.locked)
            elif addr == CSW:
                value = self.ap[CSW] & ~0x40 | (not self.chip.locked) << 6
            else:
                value = self.ap.get(addr, 0)
        return value if now else lambda: value

    def write_ap(self, addr, data):
        with self.chip.lock:
            if addr == DRW:
                address, size = self.access()
                self.chip.poke(address, data.to_bytes(4, "little")[address % 4 :][:size])
            elif addr == ERASEALL and data:
                self.chip.erase(self.chip.FLASH)
                self.chip.locked = False
            else:
                self.ap[addr] = data

    def access(self):
        if self.chip.locked:
            raise TransferFaultError
        address, size = self.ap[TAR], 1 << (self.ap[CSW] & 7)
        if self.ap[CSW] & 0x10:
            self.ap[TAR] += size
        return address, size

    def read_ap_multiple(self, addr, count=1, now=True):
        values = [self.read_ap(addr) for _ in range(count)]
        return values if now else lambda: values

    def write_ap_multiple(self, addr, values):
        for value in values:
            self.write_ap(addr, value)
