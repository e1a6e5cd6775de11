#!/usr/bin/env bats
# The flame graphs, as a browser shows them.

load common

need_browser() {
	need node chromium
	[[ -d $ROOT/tests/node_modules/playwright-core ]] || skip "run: npm ci --prefix tests"
}

# browse FILE[#FRAGMENT] <STEPS: see browser.mjs.
browse() {
	CHROMIUM=$(command -v chromium) node "$BATS_TEST_DIRNAME/browser.mjs" "$1" 3>&-
}

# From left to right under main: parse 0-30%, render 30-90%, and main's own 10%.
write_shop() {
	cat >shop.folded <<-EOF
		shop;main 10
		shop;main;parse;copy 20
		shop;main;parse;parse;scan 10
		shop;main;render 15
		shop;main;render;copy 5
		shop;main;render;draw_[j] 40
	EOF
	"$PROF" report -o shop.html shop.folded
}

# bats test_tags=once
@test "a click zooms, and an ancestor, Back and the reset button each lead out again" {
	need_browser
	write_shop
	browse shop.html <<-'EOF'
		await shows('#status', 'all: 100.0% · 100 samples');
		await page.mouse.click(...await at(0.1, 3));
		await shows('#status', /^parse: 30.0%/);
		await page.mouse.move(...await at(0.6, 4));
		await shows('#tooltip', /^copy Total 20.0% 20 samples .* Of the zoom 66.7%/);
		await page.mouse.click(...await at(0.9, 5));
		await shows('#status', /^scan: 10.0%/);
		await page.goBack();
		await shows('#status', /^parse: 30.0%/);
		await page.mouse.click(...await at(0.5, 2));
		await shows('#status', /^main: 100.0%/);
		await page.click('#reset-zoom');
		await shows('#status', /^all: /);
	EOF
}

# bats test_tags=once
@test "tooltips and tables give self and total, and count recursion once" {
	need_browser
	write_shop
	browse shop.html <<-'EOF'
		await page.mouse.move(...await at(0.5, 3));
		await shows('#tooltip', 'render Total 60.0% 60 samples Self 15.0% 15 samples Program');
		await page.mouse.move(...await at(0.1, 4));
		await shows('#tooltip', /^copy Total 20.0% .* Total, all paths 25.0% /);
		assert.deepEqual((await rows('#functions')).slice(0, 3),
			['draw 40.0% 40.0%', 'copy 25.0% 25.0%', 'render 15.0% 60.0%']);
		await page.click('#sort-total');
		assert.deepEqual((await rows('#functions')).slice(2, 5),
			['render 15.0% 60.0%', 'draw 40.0% 40.0%', 'parse 0.0% 30.0%']);
		await page.click('#sort-name');
		await page.click('#sort-name');
		assert.match((await rows('#functions'))[0], /^shop /);
		await page.click('#functions td[title=parse]');
		assert.deepEqual(await rows('#callers'), ['main 30.0%', 'parse 10.0%']);
		assert.deepEqual(await rows('#callees'), ['copy 20.0%', 'parse 10.0%', 'scan 10.0%']);
		await page.click('#callees td[title=copy]');
		assert.deepEqual(await rows('#callers'), ['parse 20.0%', 'render 5.0%']);
	EOF
}

# bats test_tags=once
@test "search marks frames and gives the share of stacks with a match" {
	need_browser
	write_shop
	browse shop.html <<-'EOF'
		await shows('#legend', 'Program JIT-compiled Process or thread');
		const [red, green, blue] = await colourAt(0.5, 4);
		assert.ok(green > red && green > blue, 'JIT code is green');
		await page.fill('#search', 'parse');
		await shows('#matched', '30.0% matched · 30 samples');
		await page.fill('#search', '^(copy|scan)$');
		await shows('#matched', '35.0% matched · 35 samples');
		assert.deepEqual(await rows('#functions'), ['copy 25.0% 25.0%', 'scan 10.0% 10.0%']);
		assert.deepEqual(await colourAt(0.1, 4), await colourAt(0.32, 4));
		assert.ok((await colourAt(0.5, 4))[3] < 128, 'other frames fade');
		await page.fill('#search', 'copy(');
		await shows('#matched', 'No match');
	EOF
}

# bats test_tags=once
@test "the keyboard reaches every view, and the address restores it" {
	need_browser
	write_shop
	browse shop.html <<-'EOF'
		await press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowDown');
		await shows('#status', /^draw: 40.0%/);
		await press('ArrowLeft', 'ArrowLeft');
		await shows('#status', /^parse: 10.0%/);
		await press('Enter', 'Backspace');
		await shows('#status', /^parse: 30.0%/);
		await press('i', 'ArrowDown', 'ArrowRight');
		await shows('#status', /^copy: 25.0%/);
		await press('Enter', 'd', 't', '/', 'r', 'e', 'n', 'Enter');
		await page.reload();
		await shows('#status', /^copy: 25.0%/);
		await shows('#matched', '60.0% matched · 60 samples · 20.0% of the zoom');
		assert.equal(await page.getAttribute('html', 'data-theme'), 'dark');
		assert.ok(await page.isHidden('#drawer'));
		await press('Escape', 'Escape');
		await shows('#status', /^all: /);
	EOF
}

# bats test_tags=once
@test "the picker and the timeline select the same samples as report does" {
	need_browser
	"$PROF" record -q -o run.data -o run.html -- "$(program relay)"
	"$PROF" report --threads -o threads.folded run.data
	"$PROF" report --from 200ms --to 600ms -o part.folded run.data
	ANCHOR=$(weight threads.folded anchor) PART=$(weight part.folded) browse run.html <<-'EOF'
		const samples = (count) => new RegExp(`^all: .* · ${count} samples?$`);
		await shows('#facts', /^CPU time [\d.]+ m?s in [\d,]+ samples Whole stacks .* 499 Hz, ptrace/);
		const value = await page.getAttribute('#threads option:has-text("anchor")', 'value');
		await page.selectOption('#threads', value);
		await shows('#status', samples(process.env.ANCHOR));
		await page.selectOption('#threads', '');

		const { x, y, width } = await page.locator('#timeline').boundingBox();
		await page.mouse.move(x + 1, y + 20);
		await page.mouse.down();
		await page.mouse.move(x + width / 2, y + 20, { steps: 3 });
		await page.mouse.up();
		await page.waitForURL(/time=/);
		const part = await page.innerText('#status');
		await page.click('#clear-range');
		assert.notEqual(await page.innerText('#status'), part);

		await page.evaluate(() => { location.hash = 'time=0.2-0.6'; });
		await shows('#status', samples(process.env.PART));
	EOF
}

# bats test_tags=once
@test "a difference shows what grew, shrank, appeared and vanished" {
	need_browser
	printf 'old;main;%s\n' 'gone 20' 'grows 20' 'shrinks 60' >old.folded
	printf 'new;main;%s\n' 'fresh 40' 'grows 100' 'shrinks 60' >new.folded
	"$PROF" diff -o diff.html old.folded new.folded
	browse diff.html <<-'EOF'
		await page.mouse.move(...await at(0.15, 3));
		await shows('#tooltip', /^gone Total −20.0 pt 20.0% → 0.0%/);
		await page.mouse.move(...await at(0.4, 3));
		await shows('#tooltip', /^grows Total \+30.0 pt 20.0% → 50.0%/);
		const [grew, shrank] = [await colourAt(0.4, 3), await colourAt(0.8, 3)];
		assert.ok(grew[0] > grew[2] && shrank[0] < shrank[2], 'red and blue');
		assert.deepEqual((await rows('#functions')).slice(0, 4).sort(), [
			'fresh +20.0 pt +20.0 pt', 'gone −20.0 pt −20.0 pt',
			'grows +30.0 pt +30.0 pt', 'shrinks −30.0 pt −30.0 pt']);
		await page.selectOption('#widths', 'old');
		await page.mouse.move(...await at(0.05, 3));
		await shows('#tooltip', /^gone /);
	EOF
}

# bats test_tags=once
@test "hostile names stay text in the page and in the picture" {
	need_browser
	printf 'p;%b 1\n' '</script><script>alert(1)</script>' '<img src=x onerror=alert(1)>' \
		'<!--<script>' '"\\\x27&amp]]>{{json}}' 'a\x1b[2J\xff\xef\xbf\xbfb' '__proto__' >odd.folded
	"$PROF" report --title '</title><img src=x>' -o odd.html -o odd.svg odd.folded
	browse odd.html <<-'EOF'
		assert.equal(await page.title(), '</title><img src=x> · prof');
		assert.deepEqual(await page.locator('#functions .label').allTextContents(), [
			'"\\\'&amp]]>{{json}}', '<!--<script>', '</script><script>alert(1)</script>',
			'<img src=x onerror=alert(1)>', '__proto__', 'a [2J\ufffd\uffffb', 'p']);
		await page.mouse.click(...await at(0.55, 2));
		await page.reload();
		await page.mouse.move(...await at(0.1, 2));
		await shows('#tooltip .name', '<img src=x onerror=alert(1)>');
		assert.equal(await page.locator('img').count(), 0);
	EOF
	browse odd.svg <<-'EOF'
		assert.equal(await page.locator('parsererror, script, img').count(), 0);
		const titles = await page.locator('g title').allTextContents();
		assert.ok(titles.includes('</script><script>alert(1)</script> (1 sample, 16.67%)'), titles);
	EOF
}

# bats test_tags=once
@test "an empty profile says so" {
	need_browser
	write_shop
	"$PROF" report --focus nothing -o empty.html shop.folded
	browse empty.html <<-'EOF'
		await shows('#empty', /^The profile is empty/);
		await press('ArrowDown', 'Enter', 'i', 'Backspace', '/', 'x');
		await shows('#matched', 'No match');
	EOF
}

# bats test_tags=once
@test "200,000 stacks, a deep stack and decimal weights all add up" {
	need_browser
	awk 'BEGIN {
		for (i = 0; i < 200000; i++) print "big;a" i % 10 ";b" i % 1000 ";c" i, 0.5
		printf "big"; for (i = 0; i < 4000; i++) printf ";deep"; print ";bottom", 100000
	}' >big.folded
	"$PROF" report -o big.html big.folded
	browse big.html <<-'EOF'
		await page.fill('#search', '^a3$');
		await shows('#matched', '5.0% matched · 10,000 samples');
		await page.fill('#search', '');
		await page.click('#inverted');
		await page.mouse.move(...await at(0.8, 1));
		await shows('#tooltip', /^200,000 narrow frames Total 50.0%/);
		await page.evaluate(() => { location.hash = `zoom=big;${'deep;'.repeat(4000)}bottom;`; });
		await shows('#status', /^bottom: 50.0%/);
		await page.mouse.move(...await at(0.5, 4001));
		await shows('#tooltip', /^deep Total 50.0%/);
	EOF
}

@test "the page holds function names as plain text, and the picture has no script" {
	write_shop
	"$PROF" report -o shop.svg shop.folded
	grep -q '"render"' shop.html
	grep -q '<title>render (60 samples, 60.00%)</title>' shop.svg
	run ! grep -qi '<script' shop.svg
	"$PROF" report --percent-limit 15 -o wide.svg shop.folded
	[[ $(grep -o '<title>[a-z]*' wide.svg | cut -c8- | xargs) == 'all shop main parse copy render draw' ]]
}
