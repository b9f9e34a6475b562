#!lua flags=no-writes
-- Where a stream stands, in one step. A script, since Redis refuses a transaction when it is full.
-- ARGV: the name of the direct source, then the pane sets.
local base, direct = KEYS[1], ARGV[1]
local panes, sources = {}, {}

for index, pane_set in ipairs({unpack(ARGV, 2)}) do
  local name = base .. pane_set
  panes[index] = {pane_set, redis.call('HGETALL', name .. 'sizes'), redis.call('HGETALL', name .. 'opened')}
end

local names = redis.call('HKEYS', base .. 'ends')
if redis.call('ZSCORE', base .. 'watermarks', direct) then names[#names + 1] = direct end
for index, name in ipairs(names) do
  sources[index] = {name, redis.call('ZSCORE', base .. 'watermarks', name)}
  for at, hash in ipairs({'positions', 'ends', 'heard', 'delays'}) do
    sources[index][2 + at] = redis.call('HGET', base .. hash, name)
  end
end

return {
  redis.call('TIME'), redis.call('HGETALL', base .. 'state'), panes, sources,
  redis.call('HLEN', base .. 'parked'), redis.call('XLEN', base .. 'dead'),
}
