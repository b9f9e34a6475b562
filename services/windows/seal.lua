#!lua flags=allow-oom
-- Seals some open panes and queues the jobs that scheduling.py planned for them: all of it, or none of it.
-- Nothing changes unless the stream still stands as the plan found it.
local base, plan = KEYS[1], cjson.decode(ARGV[1])
local state, open = base .. 'state', base .. plan.pane_set

if redis.call('EXISTS', base .. 'pause') == 1 then return 'paused' end
if (redis.call('GET', base .. 'mined') or '') ~= plan.old_schedule then return 'moved' end
if tonumber(redis.call('HGET', state, 'panes') or 0) ~= plan.panes_before then return 'moved' end
if #plan.panes > 0 and redis.call('ZCOUNT', open .. 'open', '-inf', plan.panes[#plan.panes].pane_end) ~= #plan.panes then
  return 'moved'
end

local last_job = plan.jobs[#plan.jobs]
for _, pane in ipairs(plan.panes) do
  -- Ingest may still be filling it. Refusing the plan for that could go on for as long as the stream is busy.
  local size = redis.call('HGET', open .. 'sizes', pane.pane_end)
  last_job.size = last_job.size + size - pane.size
  local number = redis.call('HINCRBY', state, 'panes', 1)
  redis.call('RENAME', open .. 'open:' .. pane.pane_end, base .. 'pane:' .. number)
  redis.call('ZADD', base .. 'sealed', number, number .. ' ' .. pane.pane_end .. ' ' .. size)
  redis.call('ZREM', open .. 'open', pane.pane_end)
  redis.call('HDEL', open .. 'sizes', pane.pane_end)
  redis.call('HDEL', open .. 'opened', pane.pane_end)
end
local closed = plan.pane_set .. 'closed'
if plan.closed and tonumber(plan.closed) > tonumber(redis.call('HGET', state, closed) or 0) then
  redis.call('HSET', state, closed, plan.closed)
end

redis.pcall('XGROUP', 'CREATE', base .. 'jobs', plan.group, 0, 'MKSTREAM')
for _, job in ipairs(plan.jobs) do
  job.number = redis.call('HINCRBY', state, 'queued', 1)
  redis.call('XADD', base .. 'jobs', '*', 'job', cjson.encode(job))
end
redis.call('SET', base .. 'mined', plan.new_schedule)
return 'sealed'
