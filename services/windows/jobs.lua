#!lua flags=allow-oom
-- The steps of a window job. A job is known by its stream id, which is never reused.
local base, step, group = KEYS[1], ARGV[1], ARGV[2]
local state, jobs, done, parked = base .. 'state', base .. 'jobs', base .. 'done', base .. 'parked'
local steps = {}
local epoch = tonumber(redis.call('GET', base .. 'pause:count') or 0)

-- All workers share one consumer name: a job belongs to whoever keeps it from going idle.
function steps.take(timeout)
  if redis.call('XLEN', jobs) == 0 or redis.call('EXISTS', base .. 'pause') == 1 then return false end
  local entry = redis.call('XAUTOCLAIM', jobs, group, 'any', timeout, 0, 'COUNT', 1)[2][1]
  if not entry then
    local reply = redis.call('XREADGROUP', 'GROUP', group, 'any', 'COUNT', 1, 'STREAMS', jobs, '>')
    if not reply then return false end
    entry = reply[1][2][1]
  end
  return {entry[1], entry[2][2], redis.call('XPENDING', jobs, group, entry[1], entry[1], 1)[1][4], epoch}
end

function steps.finish(id, packed, result)
  local job = cjson.decode(packed)
  if (job.epoch or 0) ~= epoch then
    -- Give it back at once, with no attempt counted. A restore may have taken it away.
    redis.pcall('XCLAIM', jobs, group, 'any', 0, id, 'TIME', 0, 'RETRYCOUNT', 0, 'JUSTID')
    return 0
  end
  if redis.call('XACK', jobs, group, id) == 0 then return 0 end
  redis.call('XDEL', jobs, id)
  redis.call('HSET', done, job.number, packed)
  if job.failure then
    redis.call('HSET', parked, job.first, packed)
  else
    redis.call('SET', base .. 'terms:' .. id, result)
  end
  return 1
end

local function queue_again(job)
  if redis.call('UNLINK', base .. 'terms:' .. job.id) == 1 then
    redis.call('HDEL', done, job.number)
    redis.call('XADD', jobs, '*', 'job', cjson.encode(job))
  end
end

function steps.discard_results()
  for _, packed in ipairs(redis.call('HVALS', done)) do queue_again(cjson.decode(packed)) end
end

function steps.mine_again(number, id)
  local job = cjson.decode(redis.call('HGET', done, number) or '{}')
  job.previewed = nil
  if job.id == id then queue_again(job) end
end

function steps.retire(number, id, workers_epoch)
  if tonumber(workers_epoch) ~= epoch then return 0 end
  local job = cjson.decode(redis.call('HGET', done, number) or '{}')
  if job.id ~= id or redis.call('EXISTS', base .. 'terms:' .. id) == 1 then return 0 end
  redis.call('HDEL', done, job.number)
  redis.call('HSET', state, 'applied', job.number)
  if job.failure then return 1 end
  -- A preview may start with the same pane as the window that follows it.
  if not job.preview then redis.call('HDEL', parked, job.first) end
  redis.call('HINCRBY', state, 'backlog', 0 - job.size)
  local pins = {}
  for index, pinned in ipairs(redis.call('HVALS', parked)) do pins[index] = cjson.decode(pinned) end
  -- A failover may have undone the archiving of a pane.
  local archived = tonumber(redis.call('HGET', string.sub(base, 1, -#'stream:' - 1) .. 'history:state', 'pane') or 0)
  for _, pane in ipairs(job.unneeded or {}) do
    local needed = pane > archived
    for _, pin in ipairs(pins) do needed = needed or (pin.first <= pane and pane <= pin.last) end
    if not needed then
      redis.call('UNLINK', base .. 'pane:' .. pane)
      redis.call('ZREMRANGEBYSCORE', base .. 'sealed', pane, pane)
    end
  end
  return 1
end

-- A retried job goes to the back of the queue, and keeps its panes pinned until it succeeds.
function steps.retry()
  local count = 0
  for _, packed in ipairs(redis.call('HVALS', parked)) do
    local job = cjson.decode(packed)
    if job.failure then
      job.failure, job.retried = nil, true
      job.number = redis.call('HINCRBY', state, 'queued', 1)
      redis.call('XADD', jobs, '*', 'job', cjson.encode(job))
      redis.call('HSET', parked, job.first, cjson.encode(job))
      count = count + 1
    end
  end
  return count
end

return steps[step](unpack(ARGV, 3))
