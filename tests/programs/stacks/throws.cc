// throws SECONDS: throws and catches, so most samples are inside the C++ runtime's own unwinder.
#include <chrono>
#include <stdexcept>
#include <string>

#include "../program.h"

static volatile unsigned long sink;

NOINLINE void leaf(const std::string &text)
{
	throw std::runtime_error(text);
}

NOINLINE void middle()
{
	leaf(std::string(100, 'x'));
	sink = sink + 1;
}

NOINLINE void outer(double seconds)
{
	const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
	while (std::chrono::steady_clock::now() < end) {
		try {
			middle();
		} catch (const std::exception &) {
			sink = sink + 1;
		}
	}
}

int main(int, char **argv)
{
	outer(std::stod(argv[1]));
	return 0;
}
