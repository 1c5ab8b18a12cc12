note_start = ADDR(.note.gnu.build-id);
note_end = note_start + SIZEOF(.note.gnu.build-id);
