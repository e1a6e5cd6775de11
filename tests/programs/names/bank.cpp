/* Each function here runs both inlined in `work` and on its own, called through a pointer. */
#include <ctime>

#define INLINED inline __attribute__((always_inline))
#define SPIN() __asm__ volatile("mov $500000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx")

namespace bank
{
template <class Amount> struct Book {
	INLINED void post(Amount)
	{
		SPIN();
	}
};

namespace
{
template <class Amount> INLINED void audit(Amount)
{
	SPIN();
}
} // namespace

__attribute__((noinline)) void work(int rounds)
{
	Book<int> book;
	auto each = [](int) __attribute__((always_inline))
	{
		SPIN();
	};
	auto volatile post = &Book<int>::post;
	auto volatile check = &audit<unsigned long>;
	auto volatile call = &decltype(each)::operator();
	for (int i = 0; i < rounds; i++) {
		book.post(i);
		audit(1UL);
		each(i);
		(book.*post)(i);
		check(1);
		(each.*call)(i);
	}
}
} // namespace bank

int main(int argc, char **)
{
	while (std::clock() < CLOCKS_PER_SEC / 2)
		bank::work(argc);
}
