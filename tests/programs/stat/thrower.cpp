// thrower COUNT: bank::post takes 1 ms of CPU, and every other call throws. 4 ms outside follow.
#include <cstdlib>
#include <stdexcept>

#include "../program.h"
#include "spin.h"

namespace bank
{
NOINLINE void post(int i)
{
	spin_us(1000);
	if (i % 2 == 0)
		throw std::runtime_error("overdrawn");
}
} // namespace bank

int main(int, char **argv)
{
	for (int i = 0; i < atoi(argv[1]); i++) {
		try {
			bank::post(i);
		} catch (const std::exception &) {
			sink = sink + 1;
		}
		spin_us(4000);
	}
}
