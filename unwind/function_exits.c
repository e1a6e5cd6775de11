#include "unwind/function_exits.h"

#include <gelf.h>
#include <inttypes.h>

#include "unwind/cfi.h"
#include "unwind/machine.h"

enum { MOST_PARTS = 64, MOST_RETURN_SITES = 256 };

/* One pass over a range of code, an instruction at a time. */
struct sweep {
	struct code code;
	struct decoder *decoder;
	struct machine machine;
	uint64_t address, end; /* of the instruction, and of the range */
	struct flow flow;
	bool failed;
};

static struct sweep sweep_begin(struct module *module, struct range range)
{
	return (struct sweep){{module}, decoder_new(), machine_at(range.start), .end = range.end};
}

static void sweep_end(struct sweep *sweep)
{
	decoder_free(sweep->decoder);
}

/*
 * capstone lacks some vector instructions, but the VEX and EVEX encodings give the length of any:
 * the prefix, an opcode, ModRM with what it asks for, and for some opcodes a byte more.
 */
static size_t vector_instruction_length(struct reader bytes)
{
	const uint8_t prefix = reader_u8(&bytes), first = reader_u8(&bytes);
	if (prefix != 0x62 && prefix != 0xc4 && prefix != 0xc5)
		return 0;
	const unsigned map = prefix == 0xc5 ? 1 : first & (prefix == 0x62 ? 0x07 : 0x1f);
	reader_take(&bytes, prefix == 0x62 ? 2 : prefix == 0xc4);
	const uint8_t opcode = reader_u8(&bytes), modrm = reader_u8(&bytes);
	const unsigned mode = modrm >> 6;
	const unsigned base = (mode != 3 && (modrm & 7) == 4 ? reader_u8(&bytes) : modrm) & 7;
	reader_take(&bytes, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
	reader_take(&bytes, map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						      (opcode >= 0xc4 && opcode <= 0xc6))));
	const bool is_known_map =
		(map >= 1 && map <= 3) || (prefix == 0x62 && (map == 5 || map == 6));
	return is_known_map && !bytes.failed ? bytes.position : 0;
}

/* The same goes for those of shadow stacks, such as rdssp: F3, perhaps REX, and two registers. */
static size_t shadow_stack_instruction_length(struct reader bytes)
{
	const uint8_t prefix = reader_u8(&bytes);
	uint8_t escape = reader_u8(&bytes);
	if ((escape & 0xf0) == 0x40)
		escape = reader_u8(&bytes);
	const uint8_t opcode = reader_u8(&bytes), modrm = reader_u8(&bytes);
	const bool is_known = opcode == 0x1e || opcode == 0xae || opcode == 0x01;
	return prefix == 0xf3 && escape == 0x0f && is_known && modrm >> 6 == 3 ? bytes.position : 0;
}

static bool sweep_next(struct sweep *sweep)
{
	if (sweep->flow.kind > FLOW_BRANCH)
		sweep->machine = machine_at(sweep->machine.pc);
	sweep->address = sweep->machine.pc;
	if (sweep->address >= sweep->end)
		return false;
	sweep->flow = machine_run(&sweep->machine, sweep->decoder, &sweep->code);
	if (sweep->machine.pc == sweep->address) {
		const struct reader bytes = module_bytes(sweep->code.module, sweep->address);
		sweep->machine.pc +=
			vector_instruction_length(bytes) + shadow_stack_instruction_length(bytes);
		sweep->flow.kind = FLOW_NEXT;
	}
	sweep->failed = sweep->machine.pc == sweep->address || sweep->machine.pc > sweep->end;
	return !sweep->failed;
}

static bool find_bounds(struct module *module, uint64_t address, struct range *bounds)
{
	const struct go_table *go_table = module_go_table(module);
	struct go_function go;
	struct symbol symbol;
	if (module_function_at(module, address, &symbol))
		*bounds = (struct range){symbol.address, symbol.address + symbol.size};
	else if (go_table && go_table_function_at(go_table, address, &go))
		*bounds = (struct range){go.entry, go.end};
	else
		return module_eh_function_at(module, address, bounds);
	return true;
}

/* Unless the CFI says otherwise, the return address may be on top of the stack. */
static bool may_have_left_frame(struct module *module, uint64_t address)
{
	Dwarf_Frame *row = NULL;
	const struct rule rule = cfi_find_rule(module, address, &row);
	free(row);
	return rule.kind != RULE_OFFSETS || (rule.base == REGISTER_SP && rule.offset == 8);
}

static bool is_stub(const struct module *module, uint64_t address)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
	uint64_t start, size;
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		if (module_find_section(module, sections[i], &start, &size) &&
		    address - start < size)
			return true;
	return false;
}

/* Whether a jump goes on in the same call's code, and if so in which range. */
static bool leads_to_part(struct module *module, uint64_t jump, uint64_t target, struct range *part)
{
	struct symbol symbol;
	if (is_stub(module, target) || !find_bounds(module, target, part))
		return false;
	return part->start != target || !may_have_left_frame(module, jump) ||
	       (module_function_at(module, target, &symbol) &&
		demangle_function_part(symbol.name) == PART_COLD);
}

static void take_jump(const struct sweep *sweep, struct ranges *parts, struct function_exits *exits)
{
	const uint64_t target = sweep->flow.target;
	exits->jumps_to_its_start |= target == parts->items->start;
	vector_foreach (known, parts)
		if (target >= known->start && target < known->end)
			return;
	struct range part;
	if (parts->count < MOST_PARTS &&
	    leads_to_part(sweep->code.module, sweep->address, target, &part))
		vector_push(parts, part);
	else
		vector_push(&exits->tail_calls,
			    {sweep->address, target, sweep->flow.kind == FLOW_BRANCH});
}

static struct error *find_in_part(struct module *module, struct ranges *parts, size_t index,
				  struct function_exits *exits)
{
	CLEANUP(sweep_end) struct sweep sweep = sweep_begin(module, parts->items[index]);
	while (sweep_next(&sweep)) {
		const enum flow_kind kind = sweep.flow.kind;
		exits->makes_calls |= kind == FLOW_CALL;
		if (kind == FLOW_RETURN)
			vector_push(&exits->returns, sweep.address);
		else if (kind == FLOW_JUMP || kind == FLOW_BRANCH)
			take_jump(&sweep, parts, exits);
		else if ((kind == FLOW_JUMP_THROUGH_SLOT || kind == FLOW_JUMP_COMPUTED) &&
			 may_have_left_frame(module, sweep.address))
			vector_push(&exits->tail_calls, {sweep.address});
	}
	return sweep.failed ? error_new("cannot decode the instruction at %s+0x%" PRIx64,
					text_basename(module_path(module)), sweep.address)
			    : NULL;
}

/* One or two branches lead to the code that grows the stack and starts the function again. */
static uint64_t find_stack_check(struct module *module, struct range bounds)
{
	enum { LONGEST_CHECK = 5 };
	CLEANUP(sweep_end) struct sweep sweep = sweep_begin(module, bounds);
	uint64_t last = 0, grower = 0;
	for (int i = 0; i < LONGEST_CHECK && sweep_next(&sweep); i++) {
		if (!value_equals(sweep.machine.registers[REGISTER_SP], value_first(REGISTER_SP)))
			break;
		if (sweep.flow.kind == FLOW_BRANCH && (!grower || sweep.flow.target == grower)) {
			grower = sweep.flow.target;
			last = sweep.address;
		}
	}
	struct reader code = module_bytes(module, last);
	const uint8_t opcode = reader_u8(&code);
	const bool is_jbe = opcode == 0x76 || (opcode == 0x0f && reader_u8(&code) == 0x86);
	return is_jbe ? last : 0;
}

struct error *function_exits_find(struct module *module, uint64_t function,
				  struct function_exits *exits)
{
	*exits = (struct function_exits){0};
	struct range bounds;
	if (is_stub(module, function) || !find_bounds(module, function, &bounds))
		return error_new("cannot tell where the code at %s+0x%" PRIx64 " ends",
				 text_basename(module_path(module)), function);
	bounds.start = function;
	struct ranges parts = {0};
	vector_push(&parts, bounds);
	struct error *error = NULL;
	for (size_t i = 0; !error && i < parts.count; i++)
		error = find_in_part(module, &parts, i, exits);
	vector_free(&parts);
	if (exits->jumps_to_its_start && exits->makes_calls)
		exits->stack_check = find_stack_check(module, bounds);
	return error;
}

void function_exits_free(struct function_exits *exits)
{
	vector_free(&exits->returns);
	vector_free(&exits->tail_calls);
}

static bool is_among(const struct address_list *pieces, uint64_t address)
{
	vector_foreach (piece, pieces)
		if (*piece == address)
			return true;
	return false;
}

/* Four bytes that end at `end` would lead to a piece. False if that is an unknown way in. */
static bool take_reference(struct module *module, const struct address_list *pieces, uint64_t end,
			   struct address_list *sites)
{
	struct range bounds;
	if (!find_bounds(module, end - 1, &bounds))
		return false;
	CLEANUP(sweep_end) struct sweep sweep = sweep_begin(module, bounds);
	while (sweep_next(&sweep) && sweep.machine.pc < end)
		continue;
	if (sweep.failed || sweep.machine.pc != end)
		return !sweep.failed;
	if (sweep.flow.kind == FLOW_JUMP || sweep.flow.kind == FLOW_BRANCH)
		return is_among(pieces, bounds.start);
	if (sweep.flow.kind != FLOW_CALL)
		return false;
	if (end < bounds.end)
		vector_push(sites, end);
	return sites->count <= MOST_RETURN_SITES;
}

/* Exported symbols, relocations and tables of pointers all hold the address as an aligned word. */
static bool scan_segment(struct module *module, const GElf_Phdr *segment, bool is_fixed,
			 const struct address_list *pieces, struct address_list *sites)
{
	const struct reader bytes = module_bytes(module, segment->p_vaddr);
	const uint8_t *data = bytes.bytes + bytes.position;
	const size_t size = reader_remaining(&bytes);
	uint64_t word;
	for (size_t at = -segment->p_vaddr % sizeof word; at + sizeof word <= size;
	     at += sizeof word) {
		memcpy(&word, data + at, sizeof word);
		if (is_among(pieces, word))
			return false;
	}
	int32_t number;
	for (size_t at = 0; segment->p_flags & PF_X && at + sizeof number <= size; at++) {
		memcpy(&number, data + at, sizeof number);
		const uint64_t end = segment->p_vaddr + at + sizeof number;
		if ((is_fixed && is_among(pieces, (uint32_t)number)) ||
		    (is_among(pieces, end + (uint64_t)number) &&
		     !take_reference(module, pieces, end, sites)))
			return false;
	}
	return true;
}

/* A jump of two bytes can come only from a neighbour. */
static bool has_short_jump_from_outside(struct module *module, const struct address_list *pieces,
					uint64_t piece)
{
	struct range bounds;
	for (uint64_t at = piece - 128; at != piece + 128; at++) {
		if (!find_bounds(module, at, &bounds) || is_among(pieces, bounds.start))
			continue;
		CLEANUP(sweep_end) struct sweep sweep = sweep_begin(module, bounds);
		while (sweep_next(&sweep))
			if (sweep.flow.target == piece)
				return true;
		at = bounds.end - 1 < piece + 127 ? bounds.end - 1 : piece + 127;
	}
	return false;
}

bool function_exits_find_return_sites(struct module *module, const struct address_list *pieces,
				      struct address_list *sites)
{
	Elf *elf = module_elf(module);
	GElf_Ehdr header;
	GElf_Phdr segment;
	if (!elf || !gelf_getehdr(elf, &header))
		return false;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD &&
		    !scan_segment(module, &segment, header.e_type == ET_EXEC, pieces, sites))
			return false;
	vector_foreach (piece, pieces)
		if (has_short_jump_from_outside(module, pieces, *piece))
			return false;
	return sites->count;
}

static void add_long_jumps(struct module *module, uint64_t function, struct address_list *jumps,
			   struct address_list *callees)
{
	struct range bounds;
	if (is_stub(module, function) || !find_bounds(module, function, &bounds))
		return;
	CLEANUP(sweep_end) struct sweep sweep = sweep_begin(module, bounds);
	while (sweep_next(&sweep)) {
		const struct value sp = sweep.machine.registers[REGISTER_SP];
		uint64_t callee;
		if (sweep.flow.kind == FLOW_JUMP_COMPUTED && !value_is_from(sp, REGISTER_SP) &&
		    !is_among(jumps, sweep.address))
			vector_push(jumps, sweep.address);
		else if (callees && sweep.flow.kind == FLOW_CALL &&
			 code_call_before(&sweep.code, sweep.machine.pc, &callee) == CALL_DIRECT)
			vector_push(callees, callee);
	}
}

void function_exits_find_long_jumps(struct module *module, uint64_t function,
				    struct address_list *jumps)
{
	struct address_list callees = {0};
	add_long_jumps(module, function, jumps, &callees);
	vector_foreach (callee, &callees)
		add_long_jumps(module, *callee, jumps, NULL);
	vector_free(&callees);
}
