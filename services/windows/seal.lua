#!lua flags=allow-oom
-- Seals panes and queues their jobs. A job is a whole window where that is worth its cost, and else a preview.
-- Returns the number of panes that it sealed, or -1 while the channel is paused.
local base, step, group = KEYS[1], ARGV[1], ARGV[2]
local span, cap = tonumber(ARGV[3]), tonumber(ARGV[4])
local preview_bytes, live_seconds = tonumber(ARGV[5]), tonumber(ARGV[6])
local state, now = base .. 'state', tonumber(redis.call('TIME')[1])
local steps = {}

-- The bytes of a window that each second pays for: about 1% of a core. History goes by far faster than the clock.
local LIVE_RATE, HISTORY_RATE = 50000, 1000000 / 86400
local QUIET_SECONDS, SHARE_THAT_MAY_WAIT = 60, 0.01

-- `mined` is the last window; `unmined` is the panes sealed since, of which there have been only previews.
local mined = cjson.decode(redis.call('GET', base .. 'mined') or '{"size": 0}')
local unmined = mined.unmined

local function queue(job)
  job.number = redis.call('HINCRBY', state, 'queued', 1)
  redis.pcall('XGROUP', 'CREATE', base .. 'jobs', group, 0, 'MKSTREAM')
  redis.call('XADD', base .. 'jobs', '*', 'job', cjson.encode(job))
end

local function elapsed() return math.min(math.abs(unmined.through - (mined.through or math.huge)), span) end

-- An estimate, as if the last window's text were spread evenly in time.
local function window_size() return math.min(mined.size * (1 - elapsed() / span) + unmined.size, cap) end

local function is_live() return now - unmined.through < live_seconds end

local function counted_size()
  local size = 0
  for _, pane in ipairs(redis.call('ZRANGE', base .. 'sealed', 0, -1)) do
    local pane_end, pane_size = string.match(pane, ' (%S+) (%S+)')
    if math.abs(pane_end - unmined.through) < span then size = size + pane_size end
  end
  return math.min(size, cap)
end

local function queue_window(backlog)
  queue({first = unmined.first, last = unmined.last, size = backlog, through = unmined.through, ts = unmined.ts})
  -- After an upgrade, or a window of another time, the estimate knows nothing of the earlier panes.
  -- A replay may have sealed very many ahead, and would count them again at each hop.
  local size = elapsed() >= span and is_live() and counted_size() or window_size()
  mined, unmined = {size = size, through = unmined.through, at = now}, nil
end

-- By event time and size alone, so that a replay gives the same windows however it is interrupted.
local function is_window_due()
  local rate = is_live() and LIVE_RATE or HISTORY_RATE
  return elapsed() >= span / 2 or window_size() <= math.max(preview_bytes, 2 * unmined.size, rate * elapsed())
end

-- Seals the open panes of one set that end at or before a time.
function steps.seal(pane_set, through, closed)
  local panes = base .. pane_set
  local ends = redis.call('ZRANGEBYSCORE', panes .. 'open', '-inf', through)
  if #ends == 0 then return 0 end
  through, closed = tonumber(through), tonumber(closed)
  -- Text from another time would not share a window with what waits.
  if unmined and math.abs(through - unmined.through) >= span / 2 then queue_window(0) end

  local size, last = 0, 0
  for _, pane_end in ipairs(ends) do
    local pane_size = redis.call('HGET', panes .. 'sizes', pane_end)
    last = redis.call('HINCRBY', state, 'panes', 1)
    size = size + pane_size
    redis.call('RENAME', panes .. 'open:' .. pane_end, base .. 'pane:' .. last)
    redis.call('ZADD', base .. 'sealed', last, last .. ' ' .. pane_end .. ' ' .. pane_size)
    redis.call('ZREM', panes .. 'open', pane_end)
    redis.call('HDEL', panes .. 'sizes', pane_end)
    redis.call('HDEL', panes .. 'opened', pane_end)
  end
  local before = tonumber(redis.call('HGET', state, pane_set .. 'closed') or closed)
  redis.call('HSET', state, pane_set .. 'closed', string.format('%.4f', math.max(closed, before)))

  local first, ts = last - #ends + 1, tonumber(string.format('%.3f', closed))
  unmined = unmined or {first = first, size = 0}
  unmined.last, unmined.size, unmined.through, unmined.ts, unmined.at = last, unmined.size + size, through, ts, now
  if is_window_due() then
    queue_window(size)
  else
    queue({first = first, last = last, size = size, through = through, ts = ts, preview = true})
  end
  return #ends
end

-- With no more text in sight, what waits gets its window: soon if it is much, else when the clock has paid for one.
function steps.settle(has_ended)
  if not unmined then return 0 end
  local is_over = has_ended == '1' or now - unmined.at >= QUIET_SECONDS
  local is_much = unmined.size >= SHARE_THAT_MAY_WAIT * window_size()
  if (is_over and is_much) or window_size() <= LIVE_RATE * (now - mined.at) then queue_window(0) end
  return 0
end

if redis.call('EXISTS', base .. 'pause') == 1 then return -1 end
local before = redis.call('HGET', state, 'queued')
local result = steps[step](unpack(ARGV, 7))
if redis.call('HGET', state, 'queued') ~= before then
  mined.unmined = unmined
  redis.call('SET', base .. 'mined', cjson.encode(mined))
end
return result
