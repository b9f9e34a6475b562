-- KEYS: the lexicon's prefix, then the key of each command.
-- ARGV: token, the most changes to keep, the changes, then each command's name and its arguments.
--       The changes, and a command's arguments, are one MessagePack array.
-- Writes all of it and ends the turn, unless another writer has taken the turn since.
local meta, log = KEYS[1] .. 'meta', KEYS[1] .. 'changes'
if redis.call('HGET', meta, 'writer') ~= ARGV[1] then
  return false
end
redis.call('HSET', meta, 'revision', ARGV[1])
redis.call('DEL', KEYS[1] .. 'turn')

for key = 2, #KEYS do
  redis.call(ARGV[2 * key], KEYS[key], unpack(cmsgpack.unpack(ARGV[2 * key + 1])))
end

local changes = cmsgpack.unpack(ARGV[3])
if #changes > 0 then
  -- Versions follow the clock, so one that Redis has lost in a crash is never given out again.
  local clock = redis.call('TIME')
  local version = math.max(tonumber(redis.call('HGET', meta, 'version') or 0), clock[1] * 1e6 + clock[2])
  redis.call('HSETNX', meta, 'first_version', string.format('%d', version + 1))
  for number, change in ipairs(changes) do
    redis.call('XADD', log, string.format('%d-0', version + number), 'change', change)
  end
  redis.call('HSET', meta, 'version', string.format('%d', version + #changes))
  redis.call('XTRIM', log, 'MAXLEN', ARGV[2])
end
return 1
