/* Time. Every `time_ns` of a live run is on CLOCK_MONOTONIC, as jitdump's and perf's are. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_ns_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline struct timespec clock_timespec_of(uint64_t time_ns)
{
	return (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
}

uint64_t clock_read_ns(clockid_t clock);
uint64_t clock_now_ns(void);
uint64_t clock_unix_ns(void);

/* Reads "30", "1.5s", "500ms", "20us", "5m" or "2h". A bare number is seconds. */
bool clock_parse_duration(const char *text, uint64_t *duration_ns);

struct duration_text {
	char text[24];
};

/* Three significant digits and a unit: "14.2 us", "1.50 s". */
struct duration_text clock_format_duration(uint64_t duration_ns);
