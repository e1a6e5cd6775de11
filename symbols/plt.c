#include "symbols/plt.h"

#include "base/text.h"
#include "symbols/demangle.h"

enum { SHORT_STUB = 8, LONG_STUB = 16 };

static const Elf64_Shdr *section_around(const struct elf_file *file, uint64_t address)
{
	vector_foreach (section, &file->sections) {
		if (address < section->sh_addr || address - section->sh_addr >= section->sh_size ||
		    !(section->sh_flags & SHF_EXECINSTR))
			continue;
		const char *name = elf_file_section_name(file, section);
		return text_starts_with(name, ".plt") || !strcmp(name, ".iplt") ? section : NULL;
	}
	return NULL;
}

bool plt_contains(const struct elf_file *file, uint64_t address)
{
	return section_around(file, address);
}

static bool accept(struct reader *code, const char *opcode)
{
	struct reader ahead = *code;
	const uint8_t *bytes = reader_take(&ahead, strlen(opcode));
	if (!bytes || memcmp(bytes, opcode, strlen(opcode)))
		return false;
	*code = ahead;
	return true;
}

static bool find_in_section(const struct elf_file *file, const Elf64_Shdr *section, uint64_t slot,
			    Elf64_Rela *relocation)
{
	struct reader table = elf_file_section_bytes(file, section);
	while (elf_read_struct(&table, relocation, sizeof *relocation))
		if (relocation->r_offset == slot)
			return true;
	return false;
}

/* The relocation that fills the slot through which the stub at `address` jumps. */
static bool find_relocation(const struct elf_file *file, uint64_t address, Elf64_Rela *relocation)
{
	const Elf64_Shdr *lazy = elf_file_section(file, ".rela.plt");
	struct reader code = elf_file_bytes_at(file, address);
	accept(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	/* With branch tracking, the half that binds lazily only pushes the relocation's number. */
	if (accept(&code, "\x68")) {
		struct reader table = elf_file_section_bytes(file, lazy);
		reader_seek(&table, reader_u32(&code) * sizeof *relocation);
		return elf_read_struct(&table, relocation, sizeof *relocation);
	}
	if (accept(&code, "\x41\xbb")) /* mold's mov $number, %r11d */
		reader_u32(&code);
	accept(&code, "\xf2");		/* bnd */
	if (!accept(&code, "\xff\x25")) /* jmp *slot(%rip) */
		return false;
	const int32_t distance = (int32_t)reader_u32(&code);
	const uint64_t slot = address + code.position + (uint64_t)distance;
	return find_in_section(file, lazy, slot, relocation) ||
	       find_in_section(file, elf_file_section(file, ".rela.dyn"), slot, relocation);
}

static const char *target_of(const struct elf_file *file, const struct symbol_table *symbols,
			     const Elf64_Rela *relocation)
{
	/* A function with several implementations has the symbol of the code that picks one. */
	if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
		struct symbol picker;
		return symbol_table_function_at(symbols, (uint64_t)relocation->r_addend, &picker)
			       ? picker.name
			       : "";
	}
	const struct elf_symbols imports = elf_symbols_dynamic(file);
	Elf64_Sym entry;
	return elf_symbols_get(&imports, ELF64_R_SYM(relocation->r_info), &entry)
		       ? elf_string_at(imports.names, entry.st_name)
		       : "";
}

bool plt_add_name(const struct elf_file *file, const struct symbol_table *symbols, uint64_t address,
		  struct buffer *out)
{
	const Elf64_Shdr *section = section_around(file, address);
	if (!section)
		return false;
	/* Not every linker states the size of a stub. No long one has a second half like a stub. */
	const uint64_t offset = address - section->sh_addr;
	Elf64_Rela relocation;
	if (!find_relocation(file, address - offset % SHORT_STUB, &relocation) &&
	    !find_relocation(file, address - offset % LONG_STUB, &relocation))
		return false;
	const char *target = target_of(file, symbols, &relocation);
	if (!*target)
		return false;
	demangle_symbol(out, target);
	buffer_add_string(out, "@plt");
	return true;
}
