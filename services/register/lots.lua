#!lua flags=allow-oom
-- The writes to a channel's lots of sightings. KEYS[1] is the prefix of all the channel's keys.
-- ARGV: the change as JSON, then the bytes of each lot that it adds. It is made whole, or not at all.
local state, lots = KEYS[1] .. 'register:state', KEYS[1] .. 'register:lots'
local change = cjson.decode(ARGV[1])

if tonumber(redis.call('GET', KEYS[1] .. 'stream:pause:count') or 0) ~= change.epoch then return 0 end
if (redis.call('HGET', state, 'revision') or '0') ~= change.revision then return 0 end
if change.needs_key ~= '' and redis.call('EXISTS', change.needs_key) == 0 then return 0 end

for _, name in ipairs(change.removed) do redis.call('HDEL', lots, name) end
for at, name in ipairs(change.added) do redis.call('HSET', lots, name, ARGV[1 + at]) end
for field, value in pairs(change.state) do redis.call('HSET', state, field, value) end
for name, step in pairs(change.totals) do redis.call('HINCRBY', KEYS[1] .. 'stream:totals', name, step) end

-- Revisions follow the clock, so none is used again after a loss or a restore.
local clock = redis.call('TIME')
local revision = string.format('%d', math.max(change.revision + 1, clock[1] * 1e6 + clock[2]))
redis.call('HSET', state, 'revision', revision)
if change.is_new_edition then redis.call('HSET', state, 'edition', revision) end
return revision
