export default {
  // With no code, by status
  "error 0": ["服务器没有响应。", "The server is not answering."],
  "error 413": [
    "服务器前面的代理嫌内容太大。请分批提交，或请运维调高其上限。",
    "A proxy in front of the server finds that too large. Send it in parts, or ask an operator to raise its limit.",
  ],
  "error other": [
    "服务器返回了状态 {0}，但没有说明原因。请运维查看日志。",
    "The server answered with status {0}, and gave no cause. Ask an operator to look at its log.",
  ],

  // By the server's code
  "error lexicon_lost": [
    "数据库丢失了这个词库，请运维从备份恢复。",
    "The database has lost this lexicon. Ask an operator to restore a backup.",
  ],
  "error token": ["令牌不正确。", "That is not the token."],
  "error name": ["请填写姓名，最长 64 个字符。", "Give a name of up to 64 characters."],
  "error term": [
    "“{0}”不能作为词语：须为 1 到 64 个可见字符。",
    "“{0}” cannot be a term: use 1 to 64 printable characters.",
  ],
  "error type": ["“{0}”不能作为类型。", "“{0}” cannot be a type."],
  "error mend": [
    "修正后的词语须与原词不同，只改大小写或繁简不算。",
    "The mended terms must differ from the old one in more than case or script.",
  ],
  "error alias": [
    "别名须是两个不同的名称（只差大小写或繁简不算），且都含有文字或数字。",
    "An alias needs two names that hold a letter or digit, and differ in more than case or script.",
  ],
  "error merge_into_rejected": [
    "“{0}”已被拒绝，并入它的商品也会被隐藏。请先在“已拒绝或合并”中还原它。",
    "“{0}” is rejected, so what is merged into it would be hidden too. First reinstate it, under “Rejected or merged”.",
  ],
  "error products_full": [
    "一个频道最多保存 {0} 个商品的决定。请运维用 shengci product undo 清除一些。",
    "A channel keeps decisions on at most {0} products. Ask an operator to remove some with shengci product undo.",
  ],
  "error correction": ["文本为空、过长，或标注互相重叠。", "The text is blank or too long, or its tags overlap."],
  "error corrections_full": ["每个频道最多保存 {0} 条纠错。", "A channel keeps at most {0} corrected texts."],
  "error release_name": [
    "版本名称可用汉字、字母、数字和 . - _，不能有空格，最长 64 个字符。",
    "A release's name has up to 64 Chinese characters, letters, digits and . - _, with no spaces.",
  ],
  "error release_exists": ["版本 {0} 已存在，请换一个名称。", "Release {0} exists. Choose another name."],
  "error releases_full": [
    "一个频道最多保留 {0} 个版本，请先删除一个。",
    "A channel keeps at most {0} releases. Delete one first.",
  ],
  "error ik_loading": [
    "IK 正在加载其他词语，请一分钟后再检查。",
    "IK is loading other words. Check again in a minute.",
  ],
  "error no_delivery": ["没有可以撤回的下发。", "There is no delivery to take back."],
  "error request": [
    "服务器不理解页面发出的请求。请刷新页面；如果仍然如此，请把原始信息交给运维。",
    "The server does not understand what the page sent. Reload the page, and if it happens again, give an operator the details.",
  ],
  "error address": [
    "服务器不接受网址或选项中的某个值。请从顶部的栏目重新打开本页。",
    "The server does not accept a value in the address or among the options. Open this view again from the tabs above.",
  ],
  "error filter_too_long": [
    "筛选条件最长 {0} 个字符，请缩短。",
    "A filter has at most {0} characters. Shorten it.",
  ],
  "error period": [
    "每期须为 1 到 {0} 天，请另选每期天数。",
    "A period has 1 to {0} days. Choose another length.",
  ],
  "error signed_out": ["登录已失效，请重新登录。", "You are signed out. Sign in again."],
  "error host": [
    "服务器没有设置令牌，只能通过 localhost 或 127.0.0.1 访问。要用其他地址，请运维设置令牌。",
    "The server has no token, so it answers only at localhost or 127.0.0.1. To use another address, ask an operator to set one.",
  ],
  "error other_site": [
    "服务器不接受其他网站发来的请求。请直接打开它的地址。",
    "The server refuses requests from other sites. Open its own address.",
  ],
  "error redis_away": [
    "服务器暂时无法使用它的数据库。请稍后再试；如果持续如此，请告诉运维。",
    "The server cannot use its database just now. Try again soon, and tell an operator if it lasts.",
  ],
  "error redis_full": [
    "数据库的内存已满。请运维扩容，然后再试。",
    "The database is out of memory. Ask an operator to give it more, then try again.",
  ],
  "error writes_lost": [
    "数据库丢失了最近的写入。请再提交一次，不会重复计数。",
    "The database has lost its last writes. Send this again; nothing will count twice.",
  ],
  "error not_loaded": ["服务器还在加载词库，请稍候。", "The server is still loading the lexicon. Wait a moment."],
  "error model": [
    "服务器无法读取这个频道的模型文件。请运维检查 models 设置。",
    "The server cannot read a model of this channel. Ask an operator to check the setting “models”.",
  ],
  "error backlog_full": [
    "待挖掘的文本已满，请稍后再试；已存入的不会重复计数。",
    "Too much text is waiting to be mined. Try again later; nothing will count twice.",
  ],
  "error channel_paused": [
    "频道正在备份、恢复或清除数据，暂不接收文本。请稍后再试。",
    "The channel takes no text during a backup, a restore or an erasure. Try again later.",
  ],
  "error dates_lost": [
    "这个文件上次是按“{0}”列的日期读入的，这次却没有日期。请再选这一列作为时间。",
    "This file was read before with the dates in “{0}”, and now it would have none. Choose that column as the time again.",
  ],
  "error file_changed": [
    "“{0}”在选中之后被修改或移走了，浏览器不能再读取它。请重新选择这个文件。",
    "“{0}” has changed or moved since it was chosen, so the browser will not read it. Choose it again.",
  ],
  "error no_channel": ["没有名为“{0}”的频道，请另选一个。", "There is no channel “{0}”. Choose another."],
  "error channels_full": [
    "最多只能有 {0} 个频道，请使用已有的频道。",
    "There may be at most {0} channels. Use one that exists.",
  ],
  "error no_term": ["词库中没有“{0}”，请搜索它的一部分。", "The lexicon has no “{0}”. Search for a part of it."],
  "error no_release": [
    "没有名为“{0}”的版本，请从列表中另选一个。",
    "There is no release “{0}”. Choose one from the list.",
  ],
  "error no_report": [
    "这一期现在没有可导出的内容。刷新页面可查看原因。",
    "This period now has no rows to export. Reload the page to see why.",
  ],
  "error merge": ["请另选一件商品作为合并目标。", "Choose another product to merge into."],
  "error alias_pairs": [
    "这些名称组成 {0} 对别名，一次最多 {1} 对。请分批提交。",
    "These names make {0} pairs, and one action may have {1}. Send them in parts.",
  ],
  "error aliases_full": [
    "一个频道最多保存 {0} 对别名。请运维用 shengci alias undo 清除一些。",
    "A channel keeps at most {0} pairs of aliases. Ask an operator to remove some with shengci alias undo.",
  ],
  "error release_pinned": [
    "IK 固定在版本 {0}，不能删除它。请先取消固定。",
    "IK is pinned to {0}, so it cannot be deleted. Unpin it first.",
  ],
  "error ik_pinned": [
    "IK 固定在版本 {0}。要退回，请固定一个更早的版本。",
    "IK is pinned to {0}. To go back, pin an earlier release.",
  ],
  "error delivery_held": [
    "有人固定了版本或暂停了下发。取消固定或恢复下发后才会继续。",
    "Someone has pinned a release or paused delivery. It goes on once that is taken back.",
  ],
  "error no_engine": [
    "这台服务器没有设置搜索引擎。请运维设置 search_url 和 search_index。",
    "This server has no search engine set. Ask an operator to set search_url and search_index.",
  ],
  "error engine_setting": [
    "search_url 不是有效的地址，请运维更正。",
    "The setting search_url is no valid address. Ask an operator to correct it.",
  ],
  "error engine_tls": [
    "无法读取搜索引擎的证书文件，请运维检查。",
    "The certificate files for the search engine cannot be read. Ask an operator to check them.",
  ],
  "error engine_away": [
    "连不上搜索引擎 {0}。请运维启动它，或更正地址和证书。",
    "The search engine at {0} cannot be reached. Ask an operator to start it, or to correct its address and certificates.",
  ],
  "error engine_reply": [
    "{0} 的回复不像搜索引擎。如果它不是正在启动，请运维更正 search_url。",
    "{0} does not answer as a search engine does. Unless it is starting, ask an operator to correct search_url.",
  ],
  "error engine_login": [
    "搜索引擎拒绝了登录，请运维更正用户名、密码或密钥。",
    "The search engine refused the login. Ask an operator to correct the user, password or key.",
  ],
  "error engine_forbids": [
    "搜索引擎的账号对索引 {0} 权限不足。请运维授予 read、write 和 manage。",
    "The search engine's user lacks rights on the index {0}. Ask an operator to grant read, write and manage.",
  ],
  "error engine_blocked": [
    "索引 {0} 已被搜索引擎锁定，请运维解除。",
    "The search engine has a block on the index {0}. Ask an operator to lift it.",
  ],
  "error engine_index": [
    "搜索引擎中没有索引 {0}，请运维更正 search_index。",
    "The search engine has no index {0}. Ask an operator to correct search_index.",
  ],
  "error engine_field": [
    "索引 {1} 中没有由 IK 分词的字段 {0}，请运维更正 search_field。",
    "The index {1} has no field {0} that IK analyses. Ask an operator to correct search_field.",
  ],
  "error engine_empty": [
    "索引中还没有带 {0} 字段的文档，无法检查新词。请先写入一些文档。",
    "The index has no document with {0} to check words against. Index some first.",
  ],
  "error engine_shard": [
    "索引 {0} 有分片尚未启动。请稍候，或请运维查看集群状态。",
    "A shard of the index {0} has not started. Wait, or ask an operator about the cluster's health.",
  ],
  "error engine_unsafe": [
    "索引 {0} 的设置会使重建索引改动或丢失数据，因此不会下发。请运维按原始信息调整。",
    "The index {0} is set up so that reindexing could change or lose data, so nothing is delivered. The details tell an operator what to change.",
  ],
  "error engine_slow": [
    "搜索引擎太慢，无法安全地重建索引。请运维降低其负载或 search_rate。",
    "The search engine is too slow to reindex safely. Ask an operator to lower its load, or search_rate.",
  ],
  "error engine_document": [
    "搜索引擎拒绝重新索引文档 {0}。请运维更正该文档或映射。",
    "The search engine refuses to index the document {0} again. Ask an operator to correct it, or the mapping.",
  ],
  "error engine_refused": [
    "搜索引擎拒绝了一个请求。请运维查看它的日志。",
    "The search engine refused a request. Ask an operator to look at its log.",
  ],
  "error engine_nodes": [
    "有节点迟迟没有加载词语。请运维确认各节点的 IK 使用“搜索”页上的远程词典地址。",
    "Some nodes have not loaded the words. Ask an operator whether their IK has the dictionary address shown under Search.",
  ],
};
