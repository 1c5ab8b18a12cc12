"""The assembler makes the encodings, and the architecture's manual says whose each one is."""

from kernelrig.binary.elf import read_elf
from kernelrig.binary.extensions import extension_at
from kernelrig.binary.machine_code import MachineCode
from kernelrig.toolchain.compiler import find_compiler
from kernelrig.toolchain.cpus import CPUS

_INSTRUCTIONS = {
    "vector": """vldrb.8 q0,[r0],#16; vstrw.32 q1,[r1]; vldrb.s16 q0,[r0]; vldrw.u32 q0,[r0,q1]
        vmladava.s8 r0,q0,q1; vaddva.s8 r2,q3; vadd.i32 q0,q1,r2; vadd.f32 q0,q1,q2; vdup.8 q0,r0
        vqrdmulh.s32 q0,q1,q2; vrshl.s32 q0,q1,q2; vmax.s8 q0,q1,q2; vctp.8 r0; vmov.i32 q0,#0
        vfma.f32 q0,q1,q2; vld20.8 {q0,q1},[r0]; vmovlb.s8 q0,q1; vmov.8 q0[3],r0
        vcmla.f32 q0,q1,q2,#90; vcmp.i8 eq,q0,q1; vpsel q0,q1,q2""",
    "DSP": """smlad r0,r1,r2,r3; smuad r0,r1,r2; smlabb r0,r1,r2,r3; smulwt r0,r1,r2
        smmulr r0,r1,r2; smlald r0,r1,r2,r3; smlalbb r0,r1,r2,r3; smlsld r0,r1,r2,r3
        umaal r0,r1,r2,r3; sxtb16 r0,r1; sxtab16 r0,r1,r2,ror #8; uxtab r0,r1,r2; sxtah r0,r1,r2
        pkhbt r0,r1,r2,lsl #16; qadd r0,r1,r2; qadd8 r0,r1,r2; ssub16 r0,r1,r2; uhadd8 r0,r1,r2
        sel r0,r1,r2; ssat16 r0,#8,r1; usat16 r0,#8,r1; usad8 r0,r1,r2""",
    None: """adds r0,r1; mla r0,r1,r2,r3; smull r0,r1,r2,r3; smlal r0,r1,r2,r3; umlal r0,r1,r2,r3
        sdiv r0,r1,r2; ssat r0,#8,r1; ssat r0,#8,r1,asr #3; usat r0,#8,r1; sxtb.w r8,r9
        uxth.w r8,r9; lsl.w r8,r9,r10; asrs.w r8,r9,r10; clz r0,r1; rbit r0,r1; rev.w r8,r9
        vadd.f32 s0,s1,s2; vfma.f32 s0,s1,s2; vldr s0,[r0]; vpush {d8}; vmov s0,r0; vmov d0,r0,r1
        vmaxnm.f32 s0,s1,s2; dls lr,r0; dlstp.8 lr,r0; asrl r0,r1,#3; csel r0,r1,r2,eq; lctp""",
}


def test_each_instruction_is_given_to_its_extension(tmp_path):
    listed = [
        (text.strip(), kind)
        for kind, texts in _INSTRUCTIONS.items()
        for text in texts.replace("\n", ";").split(";")
    ]
    (tmp_path / "all.s").write_text("\n".join([".syntax unified", *(t for t, _ in listed), ""]))
    made = find_compiler("zig").compile(tmp_path / "all.s", CPUS["cortex-m55"].zig.split())
    code = MachineCode(read_elf(made))
    addresses = code.addresses(0, len(code.elf.read(0, 1 << 20)))
    pairs = zip(listed, addresses, strict=True)
    assert [(text, extension_at(code, address)) for (text, _), address in pairs] == listed
