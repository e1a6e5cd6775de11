#pragma once

void c_leaf(void);
void c_middle(void);
void c_start_thread(void);
void c_sleep(void);
