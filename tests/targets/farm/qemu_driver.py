"""What a farm's flasher and reset line would do, for a board that is QEMU."""

import subprocess
from pathlib import Path

import attr
from labgrid import target_factory
from labgrid.driver import Driver
from labgrid.protocol import BootstrapProtocol, ResetProtocol


@target_factory.reg_driver
@attr.s(eq=False)
class QemuBoardDriver(Driver, BootstrapProtocol, ResetProtocol):
    """Its UART is on the loopback port that the exporter gives for the place."""

    bindings = {"port": "NetworkSerialPort"}  # noqa: RUF012
    log = attr.ib()
    stuck_with = attr.ib(default=None)
    qemu = None

    def load(self, filename):
        self._note("load")
        self.image = self.stuck_with or filename

    def reset(self):
        self._note("reset")
        self.on_deactivate()
        uart = f"socket,id=u,host=127.0.0.1,port={self.port.port},server=on,wait=on,nodelay=on"
        wiring = "-kernel", self.image, "-chardev", uart, "-serial", "chardev:u"
        options = "-M mps2-an386 -nodefaults -nic none -display none -icount shift=7,sleep=off"
        self.qemu = subprocess.Popen(
            ["qemu-system-arm", *options.split(), *wiring],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def on_deactivate(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()

    def _note(self, action):
        with Path(self.log).open("a") as file:
            print(action, file=file)
