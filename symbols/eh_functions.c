#include "symbols/eh_functions.h"

#include <dwarf.h>

enum { TABLE_ROW_SIZE = 8, LONGEST_AUGMENTATION = 8 };

static uint64_t read_encoded(struct reader *reader, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return reader_varint(reader);
	case DW_EH_PE_sleb128:
		return (uint64_t)reader_signed_varint(reader);
	case DW_EH_PE_udata2:
		return reader_u16(reader);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)reader_u16(reader);
	case DW_EH_PE_udata4:
		return reader_u32(reader);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)reader_u32(reader);
	default:
		return reader_u64(reader);
	}
}

/* How the FDEs that share the CIE at `address` write their addresses. */
static uint8_t address_encoding(const struct elf_file *file, uint64_t address)
{
	struct reader segment = elf_file_bytes_at(file, address);
	struct reader cie = reader_slice(&segment, reader_u32(&segment));
	reader_u32(&cie);
	const uint8_t version = reader_u8(&cie);
	const char *augmentation = reader_string(&cie);
	reader_varint(&cie);					      /* code alignment */
	reader_varint(&cie);					      /* data alignment */
	(void)(version == 1 ? reader_u8(&cie) : reader_varint(&cie)); /* return address register */
	if (augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	reader_varint(&cie);
	for (size_t i = 1; i < LONGEST_AUGMENTATION && augmentation[i]; i++) {
		if (augmentation[i] == 'R')
			return reader_u8(&cie);
		if (augmentation[i] == 'P')
			read_encoded(&cie, reader_u8(&cie));
		else if (augmentation[i] == 'L')
			reader_u8(&cie);
	}
	return DW_EH_PE_absptr;
}

static bool read_fde(const struct elf_file *file, uint64_t address, struct range *function)
{
	struct reader segment = elf_file_bytes_at(file, address);
	struct reader fde = reader_slice(&segment, reader_u32(&segment));
	const uint32_t distance_to_cie = reader_u32(&fde);
	if (!distance_to_cie)
		return false;
	const uint8_t encoding = address_encoding(file, address + 4 - distance_to_cie);
	const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address + 8 : 0;
	*function = (struct range){.start = base + read_encoded(&fde, encoding), .value = address};
	function->end = function->start + read_encoded(&fde, encoding);
	return !fde.failed && function->start < function->end;
}

/* Linkers write the table in one way only. */
static bool find_table(struct eh_functions *functions)
{
	const Elf64_Phdr *segment = elf_file_segment_of_type(functions->file, PT_GNU_EH_FRAME);
	if (!segment)
		return false;
	functions->header_address = segment->p_vaddr;
	struct reader header = elf_file_bytes_at(functions->file, segment->p_vaddr);
	const uint8_t *start = reader_take(&header, 4);
	if (!start || start[0] != 1 || start[2] != DW_EH_PE_udata4 ||
	    start[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	read_encoded(&header, start[1]);
	functions->table = reader_slice(&header, (uint64_t)reader_u32(&header) * TABLE_ROW_SIZE);
	return functions->table.size;
}

void eh_functions_init(struct eh_functions *functions, const struct elf_file *file)
{
	*functions = (struct eh_functions){.file = file};
	const Elf64_Shdr *section = elf_file_section(file, ".eh_frame");
	if (find_table(functions) || !section)
		return;
	struct reader entries = elf_file_section_bytes(file, section);
	while (reader_remaining(&entries)) {
		struct range function;
		if (read_fde(file, section->sh_addr + entries.position, &function))
			vector_push(&functions->scanned, function);
		reader_take(&entries, reader_u32(&entries));
	}
	ranges_sort(&functions->scanned);
}

void eh_functions_free(struct eh_functions *functions)
{
	vector_free(&functions->scanned);
}

enum column { COLUMN_START = 0, COLUMN_FDE = 4 };

static uint64_t table_cell(const struct eh_functions *functions, size_t row, enum column column)
{
	struct reader table = functions->table;
	reader_seek(&table, row * TABLE_ROW_SIZE + column);
	return functions->header_address + read_encoded(&table, DW_EH_PE_sdata4);
}

static size_t rows_up_to(const struct eh_functions *functions, uint64_t address)
{
	size_t low = 0;
	for (size_t high = functions->table.size / TABLE_ROW_SIZE; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (table_cell(functions, middle, COLUMN_START) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool eh_functions_find(const struct eh_functions *functions, uint64_t address,
		       struct range *function)
{
	const struct range *scanned = ranges_find(&functions->scanned, address);
	if (scanned) {
		*function = *scanned;
		return true;
	}
	const size_t rows = rows_up_to(functions, address);
	return rows &&
	       read_fde(functions->file, table_cell(functions, rows - 1, COLUMN_FDE), function) &&
	       function->start <= address && address < function->end;
}

uint64_t eh_functions_next_start(const struct eh_functions *functions, uint64_t address)
{
	const size_t index = ranges_count_up_to(&functions->scanned, address);
	if (index < functions->scanned.count)
		return functions->scanned.items[index].start;
	const size_t row = rows_up_to(functions, address);
	return row < functions->table.size / TABLE_ROW_SIZE
		       ? table_cell(functions, row, COLUMN_START)
		       : UINT64_MAX;
}
