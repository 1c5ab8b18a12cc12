SECTION_PROLOGUE(.note.gnu.build-id,,)
{
	kernelrig_build_id_note = .;
	KEEP(*(.note.gnu.build-id))
} GROUP_ROM_LINK_IN(RAMABLE_REGION, ROMABLE_REGION)
