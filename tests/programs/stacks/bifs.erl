%% bifs SECONDS: many processes that spend their time in BIFs and the collector, below outer/1.
-module(bifs).
-export([main/1]).

inner(Term) -> erlang:phash2(binary_to_term(term_to_binary(Term))) + 1.

outer(N) -> inner(maps:from_list([{I, integer_to_list(I * N)} || I <- lists:seq(1, 300)])) + 1.

loop(N) -> loop(outer(N) rem 1000).

main([Seconds]) ->
    [spawn(fun() -> loop(N) end) || N <- lists:seq(1, 50)],
    timer:sleep(1000 * list_to_integer(Seconds)),
    halt().
