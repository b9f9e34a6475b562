export default {
  // Errors, by the server's code, or else by status
  "error 0": ["服务器没有响应。", "The server is not answering."],
  "error 401": ["登录已失效，请重新登录。", "You are signed out. Sign in again."],
  "error 403": ["服务器不接受来自此地址的请求。", "The server refuses requests from this address."],
  "error 404": ["找不到它，可能已被删除。", "It was not found, and may have been deleted."],
  "error 409": [
    "当前状态不允许这样做，请刷新后再试。",
    "That cannot be done as things stand. Refresh, and look again.",
  ],
  "error 413": ["内容太大，请分批提交。", "That is too large. Send it in parts."],
  "error 422": ["服务器不接受这些内容，请检查后再试。", "The server did not accept that. Check it, and try again."],
  "error 429": [
    "待挖掘的文本已满，请稍后再试；已存入的不会重复计数。",
    "Too much text is waiting to be mined. Try again later; nothing will count twice.",
  ],
  "error 503": ["服务器暂时连不上它的数据库。", "The server cannot reach its database."],
  "error other": ["服务器出错了，请重试。", "Something went wrong on the server. Try again."],
  "error lexicon_lost": [
    "数据库丢失了这个词库，请运维从备份恢复。",
    "The database has lost this lexicon. Ask an operator to restore a backup.",
  ],
  "error engine": [
    "无法使用搜索引擎，请运维检查其地址、索引和密码。",
    "The search engine cannot be used. Ask an operator to check its address, index and password.",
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
};
